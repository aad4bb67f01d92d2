// Transports particles through stacks of slabs, and reports the steps in which they leave energy.
//
// Standard input is text: the setup that stack.rs writes, and then the shots of shot.rs. Standard output has a binary
// record for each shot, which report.rs reads, after an empty one which says that Geant4 is ready.
// Geant4's own messages go to standard error.

#include <unistd.h>

#include <G4DeexPrecoParameters.hh>
#include <G4EmParameters.hh>
#include <G4EmSaturation.hh>
#include <G4Event.hh>
#include <G4HadronicParameters.hh>
#include <G4LossTableManager.hh>
#include <G4NuclearLevelData.hh>
#include <G4PhysListFactory.hh>
#include <G4RunManager.hh>
#include <G4StepLimiterPhysics.hh>
#include <G4UserEventAction.hh>
#include <G4UserRunAction.hh>
#include <G4UserSteppingAction.hh>
#include <G4UserTrackingAction.hh>
#include <Randomize.hh>
#include <climits>
#include <thread>

#include "geometry.hh"
#include "gun.hh"
#include "handover.hh"
#include "photonuclear.hh"
#include "spots.hh"

namespace {

// Tells the gun whose shower is being followed, and reports the photons that decays send to the face.
struct Tracker : G4UserTrackingAction {
    Gun& gun;
    Record& record;
    const double face;
    bool isPrimaryNeutralPion = false;

    Tracker(const Setup& setup, Gun& gun, Record& record) : gun(gun), record(record), face(-setup.sections[0].cover.thickness()) {}

    void PreUserTrackingAction(const G4Track* track) override {
        const int pdg = track->GetParticleDefinition()->GetPDGEncoding();
        if (track->GetParentID() == 0) {
            gun.current = track->GetTrackID() - 1;
            isPrimaryNeutralPion = pdg == 111;
            return;
        }
        const auto &at = track->GetPosition(), &towards = track->GetMomentumDirection();
        // An energetic pi0 that starts at the face decays just behind it.
        const bool isFromSource = at.z() < face || (isPrimaryNeutralPion && track->GetParentID() == gun.current + 1);
        if (pdg != 22 || !isFromSource || towards.z() <= 0 || track->GetCurrentStepNumber() > 0) return;
        const double path = (face - at.z()) / towards.z();
        const auto arrival = at + path * towards;
        const double time = gun.time(track->GetGlobalTime() + path / CLHEP::c_light);
        record.photons.push_back({float(arrival.x()), float(arrival.y()), float(track->GetKineticEnergy()), float(time)});
    }
};

struct Scorer : G4UserSteppingAction {
    const Setup& setup;
    const Gun& gun;
    Handover& handover;
    Record& record;
    SpotTally spots{setup};
    const bool makesSpots = setup.task == "spots";
    const bool traces = makesSpots || setup.task == "detours";
    G4EmSaturation* saturation = G4LossTableManager::Instance()->EmSaturation();

    Scorer(const Setup& setup, const Gun& gun, Handover& handover, Record& record)
        : setup(setup), gun(gun), handover(handover), record(record) {}

    void UserSteppingAction(const G4Step* step) override {
        const auto* after = step->GetPostStepPoint();
        auto* track = step->GetTrack();
        // Nothing that follows can be read, so slow neutrons need not be followed.
        if (setup.timeWindow > 0 && gun.age(after->GetGlobalTime()) > setup.timeWindow) {
            return track->SetTrackStatus(fStopAndKill);
        }
        if (step->GetTotalEnergyDeposit() > 0 || traces) score(*step);
        if (track->GetTrackStatus() == fAlive && after->GetStepStatus() == fPostStepDoItProc && handover.take(*track)) {
            track->SetTrackStatus(fStopAndKill);
        }
    }

    void score(const G4Step& step) {
        const auto &before = *step.GetPreStepPoint(), &after = *step.GetPostStepPoint();
        const auto& box = static_cast<const Box&>(*before.GetPhysicalVolume()->GetLogicalVolume());
        G4ThreeVector from = before.GetPosition(), to = after.GetPosition();
        // The ends of a step can lie on its cell's boundary, but its middle is inside.
        if (box.isInCells) from = to = (from + to) / 2;
        const auto* bounds = traces ? &PathBounds::trace(step, from, to) : nullptr;
        double energy = step.GetTotalEnergyDeposit();
        if (energy <= 0 || box.layer < 0) return;

        if (const double birks = setup.sections[box.section].birks; birks > 0) {
            // Geant4 keeps the constant with the material, which sections may share.
            box.GetMaterial()->GetIonisation()->SetBirksConstant(birks);
            energy = saturation->VisibleEnergyDepositionAtAStep(&step);
        }
        // A neutral particle loses energy only where it interacts, and a particle at rest only when it decays.
        const bool isNeutral = step.GetTrack()->GetParticleDefinition()->GetPDGCharge() == 0;
        if (isNeutral) from = to;
        const bool isAtEnd = isNeutral || step.GetStepLength() == 0;
        const double time = isAtEnd ? after.GetGlobalTime() : (before.GetGlobalTime() + after.GetGlobalTime()) / 2;
        const auto low = bounds ? bounds->low : from, high = bounds ? bounds->high : from;
        const Step loss = {energy, gun.time(time), {from.x(), from.y()}, {to.x(), to.y()}, {low.x(), low.y()}, {high.x(), high.y()},
                           uint32_t(box.section), uint32_t(box.layer)};
        makesSpots ? spots.add(loss, *bounds) : record.add(loss);
    }
};

struct Reporter : G4UserEventAction {
    Scorer& scorer;
    explicit Reporter(Scorer& scorer) : scorer(scorer) {}

    void EndOfEventAction(const G4Event* event) override {
        if (event->IsAborted()) exitWith(ABORTED, "Geant4 aborted the event.");
        if (scorer.makesSpots) scorer.spots.report(scorer.record, event->GetNumberOfPrimaryVertex());
        scorer.record.send();
    }
};

// From here on, a failure is an event's and not the setup's.
struct ReadySignal : G4UserRunAction {
    Record& record;
    explicit ReadySignal(Record& record) : record(record) {}

    void BeginOfRunAction(const G4Run*) override { record.send(); }
};

// A killed parent cannot end us, and one shower can take minutes.
void endWithParent() {
    std::thread([parent = getppid()] {
        while (getppid() == parent) std::this_thread::sleep_for(std::chrono::milliseconds(200));
        std::_Exit(1);
    }).detach();
}

}  // namespace

int main() {
    std::ios::sync_with_stdio(false);
    std::FILE* output = fdopen(dup(STDOUT_FILENO), "wb");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    endWithParent();

    G4Random::setTheEngine(new CLHEP::MixMaxRng);
    auto* run = new G4RunManager;
    const Setup setup;
    G4PhysListFactory lists(0);
    if (!lists.IsReferencePhysList(setup.physicsList)) {
        exitWith(REFUSED, "unknown physics list \"" + setup.physicsList + "\". Use one of Geant4's, such as FTFP_BERT");
    }
    auto* geometry = new Geometry;
    run->SetUserInitialization(geometry);
    auto* physics = lists.GetReferencePhysList(setup.physicsList);
    if (geometry->limitsSteps) physics->RegisterPhysics(new G4StepLimiterPhysics);
    const bool limitsPhotonuclear = setup.photonuclearLimit > 0;
    if (limitsPhotonuclear) physics->RegisterPhysics(new PhotonuclearLimit(setup.photonuclearLimit));
    run->SetUserInitialization(physics);
    G4EmParameters::Instance()->SetVerbose(0);
    // The physics list switches the general process on as it is constructed, so this must come after it.
    if (setup.separateGammaProcesses || limitsPhotonuclear) G4EmParameters::Instance()->SetGeneralProcessActive(false);
    G4HadronicParameters::Instance()->SetVerboseLevel(0);
    if (!setup.heavyFragments) G4NuclearLevelData::GetInstance()->GetParameters()->SetDeexChannelsType(fEvaporation);

    Record record{output};
    auto* gun = new Gun;
    auto* handover = new Handover(setup, *gun, record);
    auto* scorer = new Scorer(setup, *gun, *handover, record);
    run->SetUserAction(gun);
    run->SetUserAction(new ReadySignal(record));
    run->SetUserAction(new Tracker(setup, *gun, record));
    run->SetUserAction(scorer);
    run->SetUserAction(new Reporter(*scorer));
    if (setup.task == "hand-over") run->SetUserAction(handover);
    run->Initialize();
    // One endless run, since starting a run costs more than a soft shower. The gun exits when its input ends.
    run->BeamOn(INT_MAX);
}
