// Adds up energy on a lattice much finer than the cells, for each of the shot's particles. They all start on the axis.
#pragma once

#include <tuple>

#include "path_bounds.hh"
#include "record.hh"
#include "setup.hh"

struct SpotTally {
    struct Entry {
        int primary;
        Spot spot;
        float time;
    };

    const Setup& setup;
    const Section& first = setup.sections[0];
    // The depth of layers that weighs as much as the cover. Energy that goes no further back can still return from it.
    const double coverDepth = first.cover.mass() / first.layer.mass() * first.spacing;
    std::vector<Entry> entries = {};

    static uint8_t byte(double value) { return uint8_t(std::clamp(value, 0., 255.)); }

    void add(const Step& step, const PathBounds& box) {
        const G4ThreeVector from(step.from[0], step.from[1], 0), to(step.to[0], step.to[1], 0);
        const double lattice = setup.sections[step.section].lattice;
        const int layer = step.layer, pieces = 1 + int((to - from).perp() / lattice);
        const auto units = [&](double length) { return byte(length / setup.strayUnit + 0.5); };
        // To touch a layer's face is not to enter it.
        const auto before = byte(layer - setup.layerAt(box.low.z() + coverDepth + um));
        const auto after = byte(setup.layerAt(box.high.z() - um) - layer);
        for (int piece = 0; piece < pieces; ++piece) {
            const auto at = from + (to - from) * (piece + 0.5) / pieces;
            const Spot spot = {
                {int16_t(std::lround(at.x() / lattice)), int16_t(std::lround(at.y() / lattice)), int16_t(layer)},
                {units(box.high.x() - std::max(at.x(), 0.)), units(box.high.y() - std::max(at.y(), 0.)),
                 units(std::min(at.x(), 0.) - box.low.x()), units(std::min(at.y(), 0.) - box.low.y()), before, after},
                float(step.energy / pieces)};
            entries.push_back({box.primary, spot, float(step.time)});
        }
    }

    // A spot's time is the energy-weighted one of its steps, which nearly always belong to one track.
    void report(Record& record, int primaries) {
        const auto key = [](const Entry& entry) { return std::tie(entry.primary, entry.spot.place, entry.spot.strays); };
        std::stable_sort(entries.begin(), entries.end(), [&](const auto& a, const auto& b) { return key(a) < key(b); });
        record.spotCounts.assign(primaries, 0);
        for (size_t at = 0; at < entries.size(); ++at) {
            const auto& [primary, spot, time] = entries[at];
            if (at > 0 && key(entries[at]) == key(entries[at - 1])) {
                const float sum = record.spots.back().energy += spot.energy;
                if (sum > 0) record.spotTimes.back() += (time - record.spotTimes.back()) * spot.energy / sum;
            } else {
                record.spots.push_back(spot);
                record.spotTimes.push_back(time);
                ++record.spotCounts[primary];
            }
        }
        entries.clear();
    }
};
