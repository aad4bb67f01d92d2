// Transports particles through a stack of slabs, and reports the energy in each cell.
//
// Standard input is text: the setup that stack.rs writes, and then the shots of shot.rs. Standard output has a binary
// record for each shot, which deposit.rs reads. Geant4's own messages go to standard error.

#include <unistd.h>

#include <G4Box.hh>
#include <G4EmParameters.hh>
#include <G4EmSaturation.hh>
#include <G4Event.hh>
#include <G4HadronicParameters.hh>
#include <G4LogicalVolume.hh>
#include <G4LossTableManager.hh>
#include <G4NistManager.hh>
#include <G4PVPlacement.hh>
#include <G4PVReplica.hh>
#include <G4PhysListFactory.hh>
#include <G4RunManager.hh>
#include <G4Step.hh>
#include <G4SystemOfUnits.hh>
#include <G4UserEventAction.hh>
#include <G4UserSteppingAction.hh>
#include <G4VUserDetectorConstruction.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <G4VUserTrackInformation.hh>
#include <Randomize.hh>
#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <iomanip>
#include <iostream>
#include <thread>
#include <unordered_map>

namespace {

// Ends with the status which says that the setup is at fault, and not Geant4.
[[noreturn]] void refuse(const std::string& message) {
    std::cerr << '\n' << message << std::endl;
    std::_Exit(2);
}

template <class T>
T next() {
    T value;
    if (!(std::cin >> value)) std::_Exit(0);
    return value;
}

std::string nextName() {
    std::string name;
    std::cin >> std::quoted(name);
    return name;
}

G4Material* findMaterial(const std::string& name) {
    if (auto* material = G4NistManager::Instance()->FindOrBuildMaterial(name)) return material;
    refuse("unknown material \"" + name + "\". Use one of Geant4's, such as G4_Fe, or define it under [materials]");
}

struct Slab {
    G4Material* material;
    double thickness;
    bool sensitive;
};

struct Setup {
    std::string physicsList;
    double birks, timeWindow, pitch, depth = 0;
    int rows, columns;
    bool cellsAreVolumes, traceDetours;
    std::vector<Slab> slabs;

    Setup() {
        physicsList = nextName();
        std::cin >> birks >> timeWindow >> rows >> columns >> pitch >> cellsAreVolumes >> traceDetours;
        for (int mixtures = next<int>(); mixtures > 0; --mixtures) {
            const auto name = nextName();
            const auto density = next<double>() * g / cm3;
            std::vector<std::pair<G4Material*, double>> parts(next<int>());
            for (auto& part : parts) part = {findMaterial(nextName()), next<double>()};
            auto* mixture = new G4Material(name, density, int(parts.size()));
            for (auto [material, fraction] : parts) mixture->AddMaterial(material, fraction);
        }
        slabs.resize(next<int>());
        for (auto& slab : slabs) {
            slab = {findMaterial(nextName()), next<double>(), next<bool>()};
            if (slab.sensitive) slab.material->GetIonisation()->SetBirksConstant(birks);
            depth += slab.thickness;
        }
    }

    int column(const G4ThreeVector& at) const { return std::clamp(int(at.x() / pitch + columns / 2.), 0, columns - 1); }
    int row(const G4ThreeVector& at) const { return std::clamp(int(at.y() / pitch + rows / 2.), 0, rows - 1); }
};

// Slabs in a vacuum. A sensitive slab's copy number is its layer, and that of the others and the world is -1.
struct Stack : G4VUserDetectorConstruction {
    const Setup& setup;
    explicit Stack(const Setup& setup) : setup(setup) {}

    G4VPhysicalVolume* Construct() override {
        const double x = setup.columns * setup.pitch / 2, y = setup.rows * setup.pitch / 2;
        auto* room = new G4Box("world", x + mm, y + mm, setup.depth / 2 + mm);
        auto* world = new G4LogicalVolume(room, findMaterial("G4_Galactic"), "world");
        double front = -setup.depth / 2;
        int layer = 0;
        for (const auto& slab : setup.slabs) {
            const auto box = [&](const char* name, double halfX, double halfY) {
                return new G4LogicalVolume(new G4Box(name, halfX, halfY, slab.thickness / 2), slab.material, name);
            };
            auto* volume = box("slab", x, y);
            if (slab.sensitive && setup.cellsAreVolumes) {
                auto *row = box("row", x, setup.pitch / 2), *cell = box("cell", setup.pitch / 2, setup.pitch / 2);
                new G4PVReplica("row", row, volume, kYAxis, setup.rows, setup.pitch);
                new G4PVReplica("cell", cell, row, kXAxis, setup.columns, setup.pitch);
            }
            const G4ThreeVector centre(0, 0, front + slab.thickness / 2);
            new G4PVPlacement(nullptr, centre, volume, "slab", world, false, slab.sensitive ? layer++ : -1);
            front += slab.thickness;
        }
        return new G4PVPlacement(nullptr, {}, world, "world", nullptr, false, -1);
    }
};

struct Gun : G4VUserPrimaryGeneratorAction {
    const Setup& setup;
    explicit Gun(const Setup& setup) : setup(setup) {}

    void GeneratePrimaries(G4Event* event) override {
        const long seeds[] = {next<long>(), next<long>(), next<long>(), next<long>(), 0};
        G4Random::getTheEngine()->setSeeds(seeds, 4);
        for (int primaries = next<int>(); primaries > 0; --primaries) {
            auto* particle = new G4PrimaryParticle(next<int>());
            const auto x = next<double>(), y = next<double>();
            particle->SetMomentumDirection({0, 0, 1});
            particle->SetKineticEnergy(next<double>());
            auto* vertex = new G4PrimaryVertex(x, y, -setup.depth / 2 - um, 0);
            vertex->SetPrimary(particle);
            event->AddPrimaryVertex(vertex);
        }
    }
};

// The rectangle of cells that a track and its ancestors have been in.
struct Territory : G4VUserTrackInformation {
    int left = INT_MAX, right = 0, bottom = INT_MAX, top = 0;

    void include(int row, int column) {
        left = std::min(left, column), right = std::max(right, column);
        bottom = std::min(bottom, row), top = std::max(top, row);
    }

    // How many cells it reaches beyond one cell towards -x, +x, -y and +y, a byte for each.
    uint32_t detour(int row, int column) const {
        const auto byte = [](int cells) { return uint32_t(std::clamp(cells, 0, 255)); };
        return byte(column - left) | byte(right - column) << 8 | byte(row - bottom) << 16 | byte(top - row) << 24;
    }
};

// Energy by cell in the key's high half, and by detour in its low half.
using Deposits = std::unordered_map<uint64_t, double>;

struct Scorer : G4UserSteppingAction {
    const Setup& setup;
    Deposits& deposits;
    G4EmSaturation* saturation = G4LossTableManager::Instance()->EmSaturation();
    // Of the current step.
    int layer = -1;
    Territory* territory = nullptr;

    Scorer(const Setup& setup, Deposits& deposits) : setup(setup), deposits(deposits) {}

    void UserSteppingAction(const G4Step* step) override {
        const auto *before = step->GetPreStepPoint(), *after = step->GetPostStepPoint();
        auto* track = step->GetTrack();
        // Nothing that follows can be read, so slow neutrons need not be followed.
        if (setup.timeWindow > 0 && after->GetGlobalTime() > setup.timeWindow) {
            return track->SetTrackStatus(fStopAndKill);
        }
        double energy = step->GetTotalEnergyDeposit();
        if (energy <= 0 && !setup.traceDetours) return;

        const auto* place = before->GetTouchable();
        layer = place->GetCopyNumber(std::max(place->GetHistoryDepth() - 1, 0));
        G4ThreeVector from = before->GetPosition(), to = after->GetPosition();
        // The ends of a step can lie on its cell's boundary, but its middle is inside.
        if (layer >= 0 && setup.cellsAreVolumes) from = to = (from + to) / 2;
        if (setup.traceDetours) trace(step, from);
        if (energy <= 0 || layer < 0) return;

        if (setup.birks > 0) energy = saturation->VisibleEnergyDepositionAtAStep(step);
        // A neutral particle loses energy only where it interacts.
        spread(energy, track->GetParticleDefinition()->GetPDGCharge() == 0 ? to : from, to);
    }

    // Widens the track's territory to a point, and hands it down to the particles that this step made.
    void trace(const G4Step* step, const G4ThreeVector& at) {
        const auto* track = step->GetTrack();
        if (!track->GetUserInformation()) track->SetUserInformation(new Territory);
        territory = static_cast<Territory*>(track->GetUserInformation());
        territory->include(setup.row(at), setup.column(at));
        for (const auto* child : *step->GetSecondaryInCurrentStep()) {
            child->SetUserInformation(new Territory(*territory));
        }
    }

    // Shares energy among the cells along a line, by halving it until each piece lies in one cell.
    void spread(double energy, const G4ThreeVector& from, const G4ThreeVector& to) {
        const int row = setup.row(from), column = setup.column(from);
        if ((row == setup.row(to) && column == setup.column(to)) || (to - from).perp2() < um * um) {
            const uint64_t cell = (uint64_t(layer) * setup.rows + row) * setup.columns + column;
            deposits[cell << 32 | (territory ? territory->detour(row, column) : 0)] += energy;
        } else {
            spread(energy / 2, from, (from + to) / 2);
            spread(energy / 2, (from + to) / 2, to);
        }
    }
};

struct Reporter : G4UserEventAction {
    Deposits& deposits;
    std::FILE* output;
    Reporter(Deposits& deposits, std::FILE* output) : deposits(deposits), output(output) {}

    template <class T>
    void put(T value) {
        std::fwrite(&value, sizeof value, 1, output);
    }

    void EndOfEventAction(const G4Event* event) override {
        if (event->IsAborted()) G4Exception("caloscope", "event", FatalException, "Geant4 gave up on an event.");
        // Sorted, since the table's order depends on the events before.
        std::vector<std::pair<uint64_t, double>> sorted(deposits.begin(), deposits.end());
        std::sort(sorted.begin(), sorted.end());
        put(uint32_t(sorted.size()));
        for (auto [key, energy] : sorted) put(uint32_t(key >> 32)), put(uint32_t(key)), put(float(energy));
        std::fflush(output);
        deposits.clear();
    }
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
        refuse("unknown physics list \"" + setup.physicsList + "\". Use one of Geant4's, such as FTFP_BERT");
    }
    run->SetUserInitialization(new Stack(setup));
    run->SetUserInitialization(lists.GetReferencePhysList(setup.physicsList));
    G4EmParameters::Instance()->SetVerbose(0);
    G4HadronicParameters::Instance()->SetVerboseLevel(0);

    Deposits deposits;
    run->SetUserAction(new Gun(setup));
    run->SetUserAction(new Scorer(setup, deposits));
    run->SetUserAction(new Reporter(deposits, output));
    run->Initialize();
    // One endless run, since starting a run costs more than a soft shower. The gun exits when its input ends.
    run->BeamOn(INT_MAX);
}
