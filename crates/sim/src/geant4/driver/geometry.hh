// Slabs in a vacuum. A sensitive slab's copy number is its layer, and that of every other volume around it is -1.
#pragma once

#include <G4Box.hh>
#include <G4LogicalVolume.hh>
#include <G4PVPlacement.hh>
#include <G4PVReplica.hh>
#include <G4VUserDetectorConstruction.hh>

#include "setup.hh"

struct Geometry : G4VUserDetectorConstruction {
    const Setup& setup;
    explicit Geometry(const Setup& setup) : setup(setup) {}

    static G4LogicalVolume* box(const char* name, G4Material* material, double x, double y, double z) {
        return new G4LogicalVolume(new G4Box(name, x / 2, y / 2, z / 2), material, name);
    }

    G4VPhysicalVolume* Construct() override {
        const double x = setup.columns * setup.pitch, y = setup.rows * setup.pitch;
        const double z = 2 * std::max(setup.cover.thickness(), setup.layers * setup.spacing) + 2 * mm;
        auto* vacuum = findMaterial("G4_Galactic");
        auto* world = box("world", vacuum, x + 2 * mm, y + 2 * mm, z);
        if (setup.segmentation == "towers") {
            auto* tower = box("tower", vacuum, setup.pitch, setup.pitch, z - mm);
            fill(tower, setup.pitch, setup.pitch);
            for (int cell = 0; cell < setup.rows * setup.columns; ++cell) {
                const int row = cell / setup.columns, column = cell % setup.columns;
                const G4ThreeVector centre((column + 0.5) * setup.pitch - x / 2, (row + 0.5) * setup.pitch - y / 2, 0);
                if (setup.hasCell(row, column)) new G4PVPlacement(nullptr, centre, tower, "tower", world, false, -1);
            }
        } else if (setup.segmentation == "blocks") {
            placeBlocks(world, z - mm);
        } else {
            fill(world, x, y);
        }
        return new G4PVPlacement(nullptr, {}, world, "world", nullptr, false, -1);
    }

    // A stack for each stretch of cells in a row, and in as many equal rows as follow it.
    void placeBlocks(G4LogicalVolume* world, double z) const {
        const auto cells = [&](int row) { return setup.face.substr(row * setup.columns, setup.columns) + '0'; };
        for (int bottom = 0, top = 0; bottom < setup.rows; bottom = top) {
            const auto row = cells(bottom);
            while (top < setup.rows && cells(top) == row) ++top;
            for (size_t left = row.find('1'), right; left != row.npos; left = row.find('1', right)) {
                right = row.find('0', left);
                const double x = (right - left) * setup.pitch, y = (top - bottom) * setup.pitch;
                auto* block = box("block", world->GetMaterial(), x, y, z);
                fill(block, x, y);
                const G4ThreeVector twice(double(left + right) - setup.columns, bottom + top - setup.rows, 0);
                new G4PVPlacement(nullptr, twice * setup.pitch / 2, block, "block", world, false, -1);
            }
        }
    }

    void fill(G4LogicalVolume* mother, double x, double y) const {
        double front = -setup.cover.thickness();
        const auto add = [&](const Slab& slab, int layer) {
            const double gap = slab.sensitive ? setup.gap : 0;
            auto* volume = box("slab", slab.material, x - gap, y - gap, slab.thickness);
            if (slab.sensitive && setup.segmentation == "cells") {
                auto* row = box("row", slab.material, x, setup.pitch, slab.thickness);
                auto* cell = box("cell", slab.material, setup.pitch, setup.pitch, slab.thickness);
                new G4PVReplica("row", row, volume, kYAxis, setup.rows, setup.pitch);
                new G4PVReplica("cell", cell, row, kXAxis, setup.columns, setup.pitch);
            }
            const G4ThreeVector centre(0, 0, front + slab.thickness / 2);
            new G4PVPlacement(nullptr, centre, volume, "slab", mother, false, slab.sensitive ? layer : -1);
            front += slab.thickness;
        };
        for (const auto& slab : setup.cover) add(slab, -1);
        for (int layer = 0; layer < setup.layers; ++layer) {
            for (const auto& slab : setup.layer) add(slab, layer);
        }
    }
};
