// What the driver reads from standard input before its first shot. pool.rs and stack.rs write it.
#pragma once

#include <G4NistManager.hh>
#include <G4SystemOfUnits.hh>
#include <G4ThreeVector.hh>
#include <algorithm>
#include <iomanip>
#include <iostream>

// The setup is at fault, or Geant4 gave up on an event. worker.rs has the same numbers.
enum ExitStatus { REFUSED = 2, ABORTED = 3 };

[[noreturn]] inline void exitWith(ExitStatus status, const std::string& message) {
    std::cerr << '\n' << message << std::endl;
    std::_Exit(status);
}

template <class T>
T next() {
    T value;
    if (!(std::cin >> value)) std::_Exit(0);
    return value;
}

inline std::string nextName() {
    std::string name;
    std::cin >> std::quoted(name);
    return name;
}

inline G4Material* findMaterial(const std::string& name) {
    if (auto* material = G4NistManager::Instance()->FindOrBuildMaterial(name)) return material;
    exitWith(REFUSED, "this version of Geant4 has no material \"" + name + "\". Define it under [materials]");
}

struct Slab {
    G4Material* material;
    double thickness;
    bool sensitive;
};

struct Slabs : std::vector<Slab> {
    void read() {
        resize(next<int>());
        for (auto& slab : *this) slab = {findMaterial(nextName()), next<double>(), next<bool>()};
    }

    // The integral of a material's property through all of them.
    template <class Property>
    double integral(Property property) const {
        double sum = 0;
        for (const auto& slab : *this) sum += slab.thickness * property(*slab.material);
        return sum;
    }

    double thickness() const { return integral([](const G4Material&) { return 1; }); }
    double mass() const { return integral([](const G4Material& material) { return material.GetDensity(); }); }
    double radiationLengths() const { return integral([](const G4Material& material) { return 1 / material.GetRadlen(); }); }
};

// Geant4's z is ours: from the front face of the first layer, behind the cover.
struct Setup {
    // Avoids G4GammaGeneralProcess, in the versions where it loses photonuclear reactions.
    bool separateGammaProcesses;
    std::string physicsList, segmentation, task;
    double birks, timeWindow, pitch, gap, spacing;
    int layers, rows, columns;
    // A 1 for each cell of a layer that exists, or a single 1 if all do.
    std::string face;
    Slabs cover, layer;
    // For the task "hand-over".
    std::vector<int> species;
    // For the task "spots".
    double lattice = 0, strayUnit = 0;

    Setup() {
        separateGammaProcesses = next<bool>();
        physicsList = nextName();
        std::cin >> birks >> timeWindow >> layers >> rows >> columns >> pitch >> gap >> segmentation >> face;
        for (int mixtures = next<int>(); mixtures > 0; --mixtures) {
            const auto name = nextName();
            const auto density = next<double>() * g / cm3;
            std::vector<std::pair<G4Material*, double>> parts(next<int>());
            for (auto& part : parts) part = {findMaterial(nextName()), next<double>()};
            auto* mixture = new G4Material(name, density, int(parts.size()));
            for (auto [material, fraction] : parts) mixture->AddMaterial(material, fraction);
        }
        cover.read();
        layer.read();
        spacing = layer.thickness();
        for (auto& slab : layer) {
            if (slab.sensitive) slab.material->GetIonisation()->SetBirksConstant(birks);
        }
        std::cin >> task;
        if (task == "spots") std::cin >> lattice >> strayUnit;
        if (task == "hand-over") species.resize(next<int>());
        for (auto& pdg : species) std::cin >> pdg;
    }

    int column(double x) const { return std::clamp(int(x / pitch + columns / 2.), 0, columns - 1); }
    int row(double y) const { return std::clamp(int(y / pitch + rows / 2.), 0, rows - 1); }
    bool isWhole() const { return face.size() == 1; }
    bool hasCell(int row, int column) const { return isWhole() || face[row * columns + column] == '1'; }
};
