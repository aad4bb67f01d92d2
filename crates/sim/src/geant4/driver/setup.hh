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

// A length, and then so many entries.
template <class T, class Read>
std::vector<T> nextList(Read read) {
    std::vector<T> list;
    for (int length = next<int>(); length > 0; --length) list.push_back(read());
    return list;
}

inline G4ThreeVector nextVector() { return {next<double>(), next<double>(), next<double>()}; }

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
    Slabs() {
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

struct Rectangle {
    double left, right, bottom, top;

    bool holds(const G4ThreeVector& at, double margin) const {
        return at.x() > left - margin && at.x() < right + margin && at.y() > bottom - margin && at.y() < top + margin;
    }
};

inline Rectangle nextRectangle() { return {next<double>(), next<double>(), next<double>(), next<double>()}; }

// Layers that are all alike. What shape their cells have is for Rust alone to know.
struct Section {
    // The z of the first layer's front, behind the cover.
    double front = next<double>();
    int firstLayer = next<int>(), layers = next<int>();
    double pitch = next<double>(), birks = next<double>();
    // What all its layers cover.
    Rectangle face = nextRectangle();
    // Whether a later section reaches beyond its sides.
    bool isNarrow = next<bool>();
    // If so, Geant4 keeps the particles that come within so many radiation lengths of them.
    double sideMargin = next<double>();
    std::vector<Rectangle> holes = nextList<Rectangle>(nextRectangle);
    Slabs cover, layer;
    double spacing = layer.thickness();
    // For the task "hand-over": the PDG codes that there are stored showers for.
    std::vector<int> species;
    // For the task "spots".
    double lattice = 0;

    double back() const { return front + layers * spacing; }
};

// Geant4's z is ours: from the front face of the first layer, behind the cover.
struct Setup {
    // Avoids G4GammaGeneralProcess, in the versions where it loses photonuclear reactions.
    bool separateGammaProcesses = next<bool>();
    std::string physicsList = nextName();
    double timeWindow = next<double>();
    // Zero for none.
    double photonuclearLimit = next<double>();
    std::vector<Section> sections;
    std::string task;
    // For the task "spots".
    double strayUnit = 0;
    // Only the task "hand-over" can switch their evaporation off.
    bool heavyFragments = true;

    Setup() {
        for (int mixtures = next<int>(); mixtures > 0; --mixtures) {
            const auto name = nextName();
            const auto density = next<double>() * g / cm3;
            std::vector<std::pair<G4Material*, double>> parts(next<int>());
            for (auto& part : parts) part = {findMaterial(nextName()), next<double>()};
            auto* mixture = new G4Material(name, density, int(parts.size()));
            for (auto [material, fraction] : parts) mixture->AddMaterial(material, fraction);
        }
        sections = nextList<Section>([] { return Section(); });
        // Geant4 prepares Birks' law for the materials that have a constant when the run starts.
        for (const auto& section : sections) {
            for (const auto& slab : section.layer) {
                if (slab.sensitive && section.birks > 0) slab.material->GetIonisation()->SetBirksConstant(section.birks);
            }
        }
        std::cin >> task;
        if (task == "spots") std::cin >> strayUnit;
        if (task == "hand-over") std::cin >> heavyFragments;
        for (auto& section : sections) {
            if (task == "spots") std::cin >> section.lattice;
            if (task == "hand-over") section.species = nextList<int>(next<int>);
        }
    }

    // The last section that starts before this z, or else the first.
    const Section& sectionAt(double z) const {
        return *std::find_if(sections.rbegin(), sections.rend() - 1, [&](const auto& section) { return section.front <= z; });
    }

    // Counted through all sections, and on beyond the detector's ends. A gap belongs to the layer before it.
    double layerAt(double z) const {
        const auto& section = sectionAt(z);
        const double layer = std::floor((z - section.front) / section.spacing);
        return section.firstLayer + (&section == &sections.back() ? layer : std::min(layer, section.layers - 1.));
    }
};
