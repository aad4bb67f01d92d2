// Reads the shots that shot.rs writes.
#pragma once

#include <G4Event.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <Randomize.hh>

#include "setup.hh"

struct Gun : G4VUserPrimaryGeneratorAction {
    // The kinetic energies below which a particle is soft, for the current shot.
    double electromagneticLimit = 0, hadronicLimit = 0;
    // When each of its particles reaches the face, and how long it flies until then.
    struct Clock {
        double arrival, flight;
    };
    std::vector<Clock> clocks;
    // Geant4 finishes all that descends from one of them before it starts the next.
    int current = 0;

    // The time since the particle that caused it reached the face. Each has the whole time window for itself.
    double age(double globalTime) const { return globalTime - clocks[current].flight; }
    double time(double globalTime) const { return clocks[current].arrival + age(globalTime); }

    void GeneratePrimaries(G4Event* event) override {
        const long seeds[] = {next<long>(), next<long>(), next<long>(), next<long>(), 0};
        G4Random::getTheEngine()->setSeeds(seeds, 4);
        electromagneticLimit = next<double>();
        hadronicLimit = next<double>();
        clocks.clear();
        for (int primaries = next<int>(); primaries > 0; --primaries) {
            auto* particle = new G4PrimaryParticle(next<int>());
            const auto energy = next<double>();
            // A particle that starts exactly between two cells would slide along their faces, and enter neither.
            const auto atFace = nextVector() + G4ThreeVector(nm, nm, 0);
            const auto direction = nextVector().unit();
            const double arrival = next<double>(), upstream = next<double>();
            particle->SetMomentumDirection(direction);
            particle->SetKineticEnergy(energy);
            // Times count from when light from the target would reach the face, as an experiment's trigger does.
            clocks.push_back({arrival, upstream / CLHEP::c_light});
            auto* vertex = new G4PrimaryVertex(upstream > 0 ? atFace - upstream / direction.z() * direction : atFace, 0);
            vertex->SetPrimary(particle);
            event->AddPrimaryVertex(vertex);
        }
    }
};
