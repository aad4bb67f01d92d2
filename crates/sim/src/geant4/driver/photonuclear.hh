// Switches photonuclear reactions off above an energy. Photons must have their separate processes for that.
#pragma once

#include <G4Gamma.hh>
#include <G4ProcessManager.hh>
#include <G4VPhysicsConstructor.hh>
#include <G4WrapperProcess.hh>

#include "setup.hh"

struct LimitedProcess : G4WrapperProcess {
    const double limit;

    LimitedProcess(G4VProcess* process, double limit) : G4WrapperProcess("limited "), limit(limit) { RegisterProcess(process); }

    // A photon only loses energy, so the process draws its free path once, when the photon is first below the limit.
    G4double PostStepGetPhysicalInteractionLength(const G4Track& track, G4double lastStep, G4ForceCondition* condition) override {
        if (track.GetKineticEnergy() <= limit) return G4WrapperProcess::PostStepGetPhysicalInteractionLength(track, lastStep, condition);
        *condition = NotForced;
        return DBL_MAX;
    }
};

// It must be the physics list's last part.
struct PhotonuclearLimit : G4VPhysicsConstructor {
    const double limit;

    explicit PhotonuclearLimit(double limit) : G4VPhysicsConstructor("photonuclear limit"), limit(limit) {}

    void ConstructParticle() override {}

    void ConstructProcess() override {
        auto* processes = G4Gamma::Gamma()->GetProcessManager();
        auto* reactions = processes->GetProcess("photonNuclear");
        if (!reactions) exitWith(REFUSED, "this physics list has no photonuclear reactions. Leave `photonuclear_limit` out");
        processes->RemoveProcess(reactions);
        processes->AddDiscreteProcess(new LimitedProcess(reactions, limit));
    }
};
