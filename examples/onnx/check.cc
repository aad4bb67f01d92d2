// Runs an exported model of a grid on the events of its check file with ONNX Runtime, and compares the outputs.
// docs/export.md says how to build it.

#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>

struct Tensor {
    std::string name;
    std::vector<int64_t> shape;
    std::vector<float> values;
};

Tensor read(std::istream& file) {
    Tensor tensor;
    size_t axes = 0, count = 1;
    file >> tensor.name >> axes;
    tensor.shape.resize(axes);
    for (auto& length : tensor.shape) file >> length, count *= length;
    tensor.values.resize(count);
    for (auto& value : tensor.values) file >> value;
    return tensor;
}

int main(int, char** arguments) {
    const std::string model = arguments[1];
    std::ifstream file(model + ".check.txt");
    // The energies have axes event, layer, y, x, in MeV. Zero is a cell without a hit.
    Tensor energies = read(file), expected = read(file);

    Ort::Env environment;
    Ort::Session session(environment, model.c_str(), Ort::SessionOptions());
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
    auto input = Ort::Value::CreateTensor<float>(memory, energies.values.data(), energies.values.size(),
                                                 energies.shape.data(), energies.shape.size());
    const char *inputName = energies.name.c_str(), *outputName = expected.name.c_str();
    const auto outputs = session.Run(Ort::RunOptions(), &inputName, &input, 1, &outputName, 1);

    if (outputs[0].GetTensorTypeAndShapeInfo().GetShape() != expected.shape) {
        std::cout << "The output has another shape than expected\n";
        return 1;
    }
    const float* found = outputs[0].GetTensorData<float>();
    float worst = 0;
    for (const float value : expected.values) {
        const float difference = std::abs(*found++ - value) / std::max(1.0f, std::abs(value));
        if (std::isnan(difference) || difference > worst) worst = difference;
    }
    std::cout << "The largest difference in " << expected.name << " is " << worst << '\n';
    return worst <= 1e-4 ? 0 : 1;
}
