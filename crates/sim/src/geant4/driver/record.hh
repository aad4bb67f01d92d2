// What the driver reports of a shot, as record.rs reads it: lists, each after its length.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <vector>

struct Deposit {
    uint32_t cell, detour;
    float energy;
};

struct Particle {
    int32_t pdg;
    float energy, position[3], direction[3];
};

struct Spot {
    std::array<int16_t, 3> place;
    std::array<uint8_t, 6> strays;
    float energy;
};

struct Record {
    std::vector<Deposit> deposits;
    std::vector<Particle> soft;
    std::vector<Spot> spots;
    std::vector<uint32_t> spotCounts;

    void send(std::FILE* output) {
        const auto put = [&](auto& list) {
            const uint32_t length = list.size();
            std::fwrite(&length, sizeof length, 1, output);
            std::fwrite(list.data(), sizeof list[0], length, output);
            list.clear();
        };
        put(deposits);
        put(soft);
        put(spots);
        put(spotCounts);
        std::fflush(output);
    }
};
