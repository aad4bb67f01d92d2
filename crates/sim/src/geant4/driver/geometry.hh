// Boxes within boxes, as boxes.rs lists them after the setup. The first is the world.
#pragma once

#include <G4Box.hh>
#include <G4LogicalVolume.hh>
#include <G4PVPlacement.hh>
#include <G4PVReplica.hh>
#include <G4UserLimits.hh>
#include <G4VUserDetectorConstruction.hh>

#include "setup.hh"

// Every volume is one.
struct Box : G4LogicalVolume {
    G4ThreeVector size;
    int section = next<int>();
    // It is -1 unless the box is sensitive.
    int layer = next<int>();
    // Whether no step in it can pass from one cell into another.
    bool isInCells = next<bool>();

    Box(G4Material* material, const G4ThreeVector& size)
        : G4LogicalVolume(new G4Box("box", size.x() / 2, size.y() / 2, size.z() / 2), material, "box"), size(size) {}
};

struct Geometry : G4VUserDetectorConstruction {
    std::vector<Box*> boxes;
    bool limitsSteps = false;

    Geometry() {
        for (int count = next<int>(); count > 0; --count) {
            auto* material = findMaterial(nextName());
            auto* box = new Box(material, nextVector());
            if (const auto maxStep = next<double>(); maxStep > 0) {
                box->SetUserLimits(new G4UserLimits(maxStep));
                limitsSteps = true;
            }
            if (!boxes.empty()) place(box);
            boxes.push_back(box);
        }
    }

    void place(Box* box) const {
        auto* mother = boxes[next<int>()];
        if (const auto how = next<std::string>(); how == "at") {
            for (const auto& centre : nextList<G4ThreeVector>(nextVector)) {
                new G4PVPlacement(nullptr, centre, box, "box", mother, false, 0);
            }
        } else if (how == "rows") {
            new G4PVReplica("row", box, mother, kYAxis, next<int>(), box->size.y());
        } else {
            new G4PVReplica("cell", box, mother, kXAxis, next<int>(), box->size.x());
        }
    }

    G4VPhysicalVolume* Construct() override { return new G4PVPlacement(nullptr, {}, boxes[0], "world", nullptr, false, 0); }
};
