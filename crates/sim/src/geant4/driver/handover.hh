// Stops soft particles and reports them, so that stored showers can replace them.
#pragma once

#include <G4Track.hh>
#include <G4UserStackingAction.hh>

#include "gun.hh"
#include "record.hh"
#include "setup.hh"

struct Handover : G4UserStackingAction {
    // A hadron with more kinetic energy often gets from one section into the next.
    static constexpr double farReachingHadron = 50 * MeV;

    const Setup& setup;
    const Gun& gun;
    Record& record;

    Handover(const Setup& setup, const Gun& gun, Record& record) : setup(setup), gun(gun), record(record) {}

    G4ClassificationOfNewTrack ClassifyNewTrack(const G4Track* track) override {
        const int pdg = std::abs(track->GetParticleDefinition()->GetPDGEncoding());
        const bool isNeutrino = pdg == 12 || pdg == 14 || pdg == 16;
        return isNeutrino || (track->GetParentID() > 0 && take(*track)) ? fKill : fUrgent;
    }

    // Call it only where a particle is born or has just interacted, so that stopped ones are spread evenly through a slab.
    bool take(const G4Track& track) {
        const double energy = track.GetKineticEnergy();
        const int pdg = track.GetParticleDefinition()->GetPDGEncoding();
        const bool isHadron = std::abs(pdg) > 100;
        if (energy >= (isHadron ? gun.hadronicLimit : gun.electromagneticLimit) || energy <= 0) return false;
        const auto &at = track.GetPosition(), &towards = track.GetMomentumDirection();
        const auto& section = setup.sectionAt(at.z());
        if (!std::count(section.species.begin(), section.species.end(), pdg) || !isInAbsorber(section, at)) return false;

        // A stored shower had the whole time window to develop, so it cannot stand for a late particle's.
        const double age = gun.age(track.GetGlobalTime());
        if (setup.timeWindow > 0 && age > setup.timeWindow / 10) return false;
        if (isHadron && energy > farReachingHadron && &section != &setup.sections.back()) return false;
        if (isNearHole(section, at) || (section.isNarrow && leavesThroughSide(section, track))) return false;
        if (std::abs(pdg) == 11 && comesFromMargin(section, track)) return false;

        record.soft.push_back({pdg, float(energy), {float(at.x()), float(at.y()), float(at.z())},
                               {float(towards.x()), float(towards.y()), float(towards.z())}});
        const double left = setup.timeWindow > 0 ? setup.timeWindow - age : INFINITY;
        record.softTimes.push_back({float(gun.time(track.GetGlobalTime())), float(left)});
        return true;
    }

    static bool isInAbsorber(const Section& section, const G4ThreeVector& at) {
        if (at.z() <= section.front || at.z() >= section.back() || !section.face.holds(at, 0)) return false;
        double depth = std::fmod(at.z() - section.front, section.spacing);
        for (const auto& slab : section.layer) {
            if ((depth -= slab.thickness) < 0) return !slab.sensitive;
        }
        return false;
    }

    static double radiationLength(const Section& section) { return section.spacing / section.layer.radiationLengths(); }

    // Stored showers know nothing of holes, so Geant4 keeps what is within two radiation lengths of one, in whole cells.
    static bool isNearHole(const Section& section, const G4ThreeVector& at) {
        if (section.holes.empty()) return false;
        const double margin = std::ceil(std::min(2 * radiationLength(section) / section.pitch, 16.)) * section.pitch;
        return std::any_of(section.holes.begin(), section.holes.end(), [&](const auto& hole) { return hole.holds(at, margin); });
    }

    // The electrons that Geant4 keeps in a margin first interact at the next section's very surface. Stored ones
    // started all through a slab, and would get too far.
    bool comesFromMargin(const Section& section, const G4Track& track) const {
        if (&section == &setup.sections[0] || track.GetCurrentStepNumber() == 0) return false;
        const auto& earlier = *(&section - 1);
        return earlier.isNarrow && earlier.sideMargin > 0 && track.GetVertexPosition().z() < section.front;
    }

    // Stored showers do not know the space beside a narrow section, through which energy gets to a wider one.
    static bool leavesThroughSide(const Section& section, const G4Track& track) {
        const auto &at = track.GetPosition(), &towards = track.GetMomentumDirection();
        // A photon below 1 MeV is absorbed where it is.
        const double margin = track.GetKineticEnergy() > MeV ? section.sideMargin * radiationLength(section) : 0;
        if (!section.face.holds(at, -margin)) return true;
        if (towards.z() <= 0) return false;
        // In radiation lengths, a shower is over at about twice the depth of its maximum.
        const double showerLength = radiationLength(section) * (2 + 2 * std::log1p(track.GetKineticEnergy() / (10 * MeV)));
        return !section.face.holds(at + std::min(showerLength, (section.back() - at.z()) / towards.z()) * towards, -margin);
    }
};
