// Two ways to add up the energy that is lost along a line in a sensitive slab.
#pragma once

#include <tuple>
#include <unordered_map>

#include "path_bounds.hh"
#include "record.hh"
#include "setup.hh"

struct Loss {
    double energy;
    int layer;
    G4ThreeVector from, to;
    // Null unless it is traced.
    const PathBounds* bounds;
};

inline uint8_t byte(double value) { return uint8_t(std::clamp(value, 0., 255.)); }

// In the detector's cells.
struct CellTally {
    const Setup& setup;
    // By cell in the key's high half, and by detour in its low half.
    std::unordered_map<uint64_t, double> energies = {};

    // Halves the line until each piece lies in one cell.
    void add(const Loss& loss) {
        const auto& [energy, layer, from, to, bounds] = loss;
        const int row = setup.row(from.y()), column = setup.column(from.x());
        if ((row == setup.row(to.y()) && column == setup.column(to.x())) || (to - from).perp2() < um * um) {
            const uint64_t cell = (uint64_t(layer) * setup.rows + row) * setup.columns + column;
            energies[cell << 32 | (bounds ? detour(*bounds, row, column) : 0)] += energy;
        } else {
            add({energy / 2, layer, from, (from + to) / 2, bounds});
            add({energy / 2, layer, (from + to) / 2, to, bounds});
        }
    }

    uint32_t detour(const PathBounds& box, int row, int column) const {
        return byte(column - setup.column(box.low.x())) | byte(setup.column(box.high.x()) - column) << 8 |
               byte(row - setup.row(box.low.y())) << 16 | uint32_t(byte(setup.row(box.high.y()) - row)) << 24;
    }

    void report(Record& record) {
        // Sorted, since the table's order depends on the events before.
        std::vector<std::pair<uint64_t, double>> sorted(energies.begin(), energies.end());
        std::sort(sorted.begin(), sorted.end());
        for (auto [key, energy] : sorted) record.deposits.push_back({uint32_t(key >> 32), uint32_t(key), float(energy)});
        energies.clear();
    }
};

// On a lattice much finer than the cells, for each of the shot's particles by itself. They all start on the axis.
struct SpotTally {
    const Setup& setup;
    // The depth of layers that weighs as much as the cover. Energy that goes no further back can still return from it.
    const double coverDepth = setup.cover.mass() / setup.layer.mass() * setup.spacing;
    std::vector<std::pair<int, Spot>> spots = {};

    void add(const Loss& loss) {
        const auto& box = *loss.bounds;
        const int pieces = 1 + int((loss.to - loss.from).perp() / setup.lattice);
        const auto units = [&](double length) { return byte(length / setup.strayUnit + 0.5); };
        const auto layerAt = [&](double z) { return std::floor(z / setup.spacing); };
        for (int piece = 0; piece < pieces; ++piece) {
            const auto at = loss.from + (loss.to - loss.from) * (piece + 0.5) / pieces;
            const Spot spot = {
                {int16_t(std::lround(at.x() / setup.lattice)), int16_t(std::lround(at.y() / setup.lattice)), int16_t(loss.layer)},
                {units(box.high.x() - std::max(at.x(), 0.)), units(box.high.y() - std::max(at.y(), 0.)),
                 units(std::min(at.x(), 0.) - box.low.x()), units(std::min(at.y(), 0.) - box.low.y()),
                 // To touch a layer's face is not to enter it.
                 byte(loss.layer - layerAt(box.low.z() + coverDepth + um)), byte(layerAt(box.high.z() - um) - loss.layer)},
                float(loss.energy / pieces)};
            spots.emplace_back(box.primary, spot);
        }
    }

    void report(Record& record, int primaries) {
        const auto key = [](const auto& entry) { return std::tie(entry.first, entry.second.place, entry.second.strays); };
        std::stable_sort(spots.begin(), spots.end(), [&](const auto& a, const auto& b) { return key(a) < key(b); });
        record.spotCounts.assign(primaries, 0);
        for (size_t at = 0; at < spots.size(); ++at) {
            const auto& [primary, spot] = spots[at];
            if (at > 0 && key(spots[at]) == key(spots[at - 1])) {
                record.spots.back().energy += spot.energy;
            } else {
                record.spots.push_back(spot);
                ++record.spotCounts[primary];
            }
        }
        spots.clear();
    }
};
