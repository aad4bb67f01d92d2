// The box that a track and its ancestors have been in. It tells whether a smaller detector would have seen the track.
#pragma once

#include <G4Step.hh>
#include <G4VUserTrackInformation.hh>

struct PathBounds : G4VUserTrackInformation {
    // Which of the shot's particles it descends from.
    int primary;
    G4ThreeVector low, high;

    PathBounds(int primary, const G4ThreeVector& at) : primary(primary), low(at), high(at) {}

    void include(const G4ThreeVector& at) {
        for (int axis : {0, 1, 2}) {
            low[axis] = std::min(low[axis], at[axis]);
            high[axis] = std::max(high[axis], at[axis]);
        }
    }

    // Widens the bounds of a step's track to both points, and hands them down to the particles that the step made.
    static const PathBounds& trace(const G4Step& step, const G4ThreeVector& from, const G4ThreeVector& to) {
        const auto* track = step.GetTrack();
        if (!track->GetUserInformation()) track->SetUserInformation(new PathBounds(track->GetTrackID() - 1, from));
        auto& bounds = *static_cast<PathBounds*>(track->GetUserInformation());
        bounds.include(from);
        bounds.include(to);
        for (const auto* child : *step.GetSecondaryInCurrentStep()) child->SetUserInformation(new PathBounds(bounds));
        return bounds;
    }
};
