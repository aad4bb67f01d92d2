// Stops soft particles and reports them, so that stored showers can replace them.
#pragma once

#include <G4Track.hh>
#include <G4UserStackingAction.hh>

#include "record.hh"
#include "setup.hh"

struct Handover : G4UserStackingAction {
    const Setup& setup;
    Record& record;
    // The kinetic energy below which a particle is soft, for the current shot.
    double limit = 0;
    // Stored showers know nothing of holes, so Geant4 keeps what is within two radiation lengths of one.
    const int holeMargin = int(std::ceil(std::min(2 * setup.spacing / setup.layer.radiationLengths() / setup.pitch, 16.)));

    Handover(const Setup& setup, Record& record) : setup(setup), record(record) {}

    G4ClassificationOfNewTrack ClassifyNewTrack(const G4Track* track) override {
        const int pdg = std::abs(track->GetParticleDefinition()->GetPDGEncoding());
        const bool isNeutrino = pdg == 12 || pdg == 14 || pdg == 16;
        return isNeutrino || (track->GetParentID() > 0 && take(*track)) ? fKill : fUrgent;
    }

    // Call it only where a particle is born or has just interacted, so that stopped ones are spread evenly through a slab.
    bool take(const G4Track& track) {
        const double energy = track.GetKineticEnergy();
        if (energy >= limit || energy <= 0) return false;
        const int pdg = track.GetParticleDefinition()->GetPDGEncoding();
        // A stored shower had the whole time window to develop, so it cannot stand for a late particle's.
        const bool isLate = setup.timeWindow > 0 && track.GetGlobalTime() > setup.timeWindow / 10;
        const auto &at = track.GetPosition(), &towards = track.GetMomentumDirection();
        if (!std::count(setup.species.begin(), setup.species.end(), pdg) || isLate || !isInAbsorber(at) || isNearHole(at)) {
            return false;
        }
        record.soft.push_back({pdg, float(energy), {float(at.x()), float(at.y()), float(at.z())},
                               {float(towards.x()), float(towards.y()), float(towards.z())}});
        return true;
    }

    bool isInAbsorber(const G4ThreeVector& at) const {
        if (at.z() <= 0 || at.z() >= setup.layers * setup.spacing) return false;
        if (2 * std::abs(at.x()) >= setup.columns * setup.pitch || 2 * std::abs(at.y()) >= setup.rows * setup.pitch) return false;
        double depth = std::fmod(at.z(), setup.spacing);
        for (const auto& slab : setup.layer) {
            if ((depth -= slab.thickness) < 0) return !slab.sensitive;
        }
        return false;
    }

    bool isNearHole(const G4ThreeVector& at) const {
        if (setup.isWhole()) return false;
        const int row = setup.row(at.y()), column = setup.column(at.x());
        for (int r = std::max(row - holeMargin, 0); r <= std::min(row + holeMargin, setup.rows - 1); ++r) {
            for (int c = std::max(column - holeMargin, 0); c <= std::min(column + holeMargin, setup.columns - 1); ++c) {
                if (!setup.hasCell(r, c)) return true;
            }
        }
        return false;
    }
};
