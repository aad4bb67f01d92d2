// Transports particles through a stack of slabs, and reports the energy that they leave.
//
// Standard input is text: the setup that stack.rs writes, and then the shots of shot.rs. Standard output has a binary
// record for each shot, which record.rs reads, after an empty one which says that Geant4 is ready.
// Geant4's own messages go to standard error.

#include <unistd.h>

#include <G4EmParameters.hh>
#include <G4EmSaturation.hh>
#include <G4Event.hh>
#include <G4HadronicParameters.hh>
#include <G4LossTableManager.hh>
#include <G4PhysListFactory.hh>
#include <G4RunManager.hh>
#include <G4UserEventAction.hh>
#include <G4UserRunAction.hh>
#include <G4UserSteppingAction.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <Randomize.hh>
#include <climits>
#include <thread>

#include "geometry.hh"
#include "handover.hh"
#include "tally.hh"

namespace {

struct Gun : G4VUserPrimaryGeneratorAction {
    Handover& handover;
    explicit Gun(Handover& handover) : handover(handover) {}

    static G4ThreeVector nextVector() { return {next<double>(), next<double>(), next<double>()}; }

    void GeneratePrimaries(G4Event* event) override {
        const long seeds[] = {next<long>(), next<long>(), next<long>(), next<long>(), 0};
        G4Random::getTheEngine()->setSeeds(seeds, 4);
        handover.limit = next<double>();
        for (int primaries = next<int>(); primaries > 0; --primaries) {
            auto* particle = new G4PrimaryParticle(next<int>());
            const auto energy = next<double>();
            // A particle that starts exactly between two cells would slide along their faces, and enter neither.
            auto* vertex = new G4PrimaryVertex(nextVector() + G4ThreeVector(nm, nm, 0), 0);
            particle->SetMomentumDirection(nextVector().unit());
            particle->SetKineticEnergy(energy);
            vertex->SetPrimary(particle);
            event->AddPrimaryVertex(vertex);
        }
    }
};

struct Scorer : G4UserSteppingAction {
    const Setup& setup;
    Handover& handover;
    CellTally cells{setup};
    SpotTally spots{setup};
    const bool makesSpots = setup.task == "spots";
    const bool traces = makesSpots || setup.task == "detours";
    const bool cellsAreVolumes = setup.segmentation == "cells" || setup.segmentation == "towers";
    // How many volumes lie between a step's and its slab.
    const int replicas = setup.segmentation == "cells" ? 2 : 0;
    G4EmSaturation* saturation = G4LossTableManager::Instance()->EmSaturation();

    Scorer(const Setup& setup, Handover& handover) : setup(setup), handover(handover) {}

    void UserSteppingAction(const G4Step* step) override {
        const auto* after = step->GetPostStepPoint();
        auto* track = step->GetTrack();
        // Nothing that follows can be read, so slow neutrons need not be followed.
        if (setup.timeWindow > 0 && after->GetGlobalTime() > setup.timeWindow) {
            return track->SetTrackStatus(fStopAndKill);
        }
        if (step->GetTotalEnergyDeposit() > 0 || traces) score(*step);
        if (track->GetTrackStatus() == fAlive && after->GetStepStatus() == fPostStepDoItProc && handover.take(*track)) {
            track->SetTrackStatus(fStopAndKill);
        }
    }

    void score(const G4Step& step) {
        const auto* place = step.GetPreStepPoint()->GetTouchable();
        const int layer = place->GetCopyNumber(place->GetHistoryDepth() > replicas ? replicas : 0);
        G4ThreeVector from = step.GetPreStepPoint()->GetPosition(), to = step.GetPostStepPoint()->GetPosition();
        // The ends of a step can lie on its cell's boundary, but its middle is inside.
        if (cellsAreVolumes) from = to = (from + to) / 2;
        const auto* bounds = traces ? &PathBounds::trace(step, from, to) : nullptr;
        double energy = step.GetTotalEnergyDeposit();
        if (energy <= 0 || layer < 0) return;

        if (setup.birks > 0) energy = saturation->VisibleEnergyDepositionAtAStep(&step);
        // A neutral particle loses energy only where it interacts.
        const bool isNeutral = step.GetTrack()->GetParticleDefinition()->GetPDGCharge() == 0;
        const Loss loss = {energy, layer, isNeutral ? to : from, to, bounds};
        makesSpots ? spots.add(loss) : cells.add(loss);
    }
};

struct Reporter : G4UserEventAction {
    Scorer& scorer;
    Record& record;
    std::FILE* output;
    Reporter(Scorer& scorer, Record& record, std::FILE* output) : scorer(scorer), record(record), output(output) {}

    void EndOfEventAction(const G4Event* event) override {
        if (event->IsAborted()) exitWith(ABORTED, "Geant4 aborted the event.");
        if (scorer.makesSpots) {
            scorer.spots.report(record, event->GetNumberOfPrimaryVertex());
        } else {
            scorer.cells.report(record);
        }
        record.send(output);
    }
};

// From here on, a failure is an event's and not the setup's.
struct ReadySignal : G4UserRunAction {
    std::FILE* output;
    explicit ReadySignal(std::FILE* output) : output(output) {}

    void BeginOfRunAction(const G4Run*) override { Record().send(output); }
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
    run->SetUserInitialization(new Geometry(setup));
    run->SetUserInitialization(lists.GetReferencePhysList(setup.physicsList));
    G4EmParameters::Instance()->SetVerbose(0);
    // The physics list switches the general process on as it is constructed, so this must come after it.
    if (setup.separateGammaProcesses) G4EmParameters::Instance()->SetGeneralProcessActive(false);
    G4HadronicParameters::Instance()->SetVerboseLevel(0);

    Record record;
    auto* handover = new Handover(setup, record);
    auto* scorer = new Scorer(setup, *handover);
    run->SetUserAction(new Gun(*handover));
    run->SetUserAction(new ReadySignal(output));
    run->SetUserAction(scorer);
    run->SetUserAction(new Reporter(*scorer, record, output));
    if (setup.task == "hand-over") run->SetUserAction(handover);
    run->Initialize();
    // One endless run, since starting a run costs more than a soft shower. The gun exits when its input ends.
    run->BeamOn(INT_MAX);
}
