// What the driver reports of a shot, as report.rs reads it: lists, each after its length.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <vector>

struct Step {
    double energy, time, from[2], to[2], low[2], high[2];
    uint32_t section, layer;
};

struct Particle {
    int32_t pdg;
    float energy, position[3], direction[3];
};

struct SoftTime {
    float time, left;
};

struct Spot {
    std::array<int16_t, 3> place;
    std::array<uint8_t, 6> strays;
    float energy;
};

struct Arrival {
    float x, y, energy, time;
};

struct Record {
    std::FILE* output;
    std::vector<Step> steps = {};
    std::vector<Particle> soft = {};
    std::vector<SoftTime> softTimes = {};
    std::vector<Spot> spots = {};
    std::vector<float> spotTimes = {};
    std::vector<uint32_t> spotCounts = {};
    std::vector<Arrival> photons = {};

    // Steps are sent as they come, since a large shower's would not fit the memory.
    void add(const Step& step) {
        steps.push_back(step);
        if (steps.size() == 512) put(steps);
    }

    void send() {
        if (!steps.empty()) put(steps);
        // An empty list ends the steps.
        put(steps);
        put(soft);
        put(softTimes);
        put(spots);
        put(spotTimes);
        put(spotCounts);
        put(photons);
        std::fflush(output);
    }

    template <class T>
    void put(std::vector<T>& list) {
        const uint32_t length = list.size();
        std::fwrite(&length, sizeof length, 1, output);
        std::fwrite(list.data(), sizeof(T), length, output);
        list.clear();
    }
};
