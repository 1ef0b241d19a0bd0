// Spreads heat over a plate with SYCL, and checks the result against plain C++.
//
//     icpx -fsycl -O2 examples/sycl/heat.cpp -o heat
//     SYCL_DEVICE_ALLOWLIST=BackendName:opencl sorrel run -- ./heat
//
// It uses shared memory, a tiled kernel with local memory, a specialisation constant and a reduction.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

constexpr int kSide = 512;
constexpr int kTile = 16;
constexpr int kSteps = 200;
constexpr float kRate = 0.2f;

constexpr sycl::specialization_id<float> rate_id(0.0f);

// The plate's edges are insulated: a cell past the edge is as warm as the one inside.
int cell(int row, int column) {
    return std::clamp(row, 0, kSide - 1) * kSide + std::clamp(column, 0, kSide - 1);
}

float relax(float centre, float neighbours, float rate) {
    return centre + rate * (neighbours - 4 * centre);
}

void step(sycl::queue &queue, const float *before, float *after) {
    queue.submit([&](sycl::handler &handler) {
        handler.set_specialization_constant<rate_id>(kRate);
        sycl::local_accessor<float, 2> tile({kTile + 2, kTile + 2}, handler);
        sycl::nd_range<2> range({kSide, kSide}, {kTile, kTile});
        handler.parallel_for(range, [=](sycl::nd_item<2> item, sycl::kernel_handler constants) {
            int row = item.get_global_id(0), column = item.get_global_id(1);
            int y = item.get_local_id(0) + 1, x = item.get_local_id(1) + 1;
            tile[y][x] = before[cell(row, column)];
            if (y == 1) tile[0][x] = before[cell(row - 1, column)];
            if (y == kTile) tile[y + 1][x] = before[cell(row + 1, column)];
            if (x == 1) tile[y][0] = before[cell(row, column - 1)];
            if (x == kTile) tile[y][x + 1] = before[cell(row, column + 1)];
            sycl::group_barrier(item.get_group());

            float neighbours = tile[y - 1][x] + tile[y + 1][x] + tile[y][x - 1] + tile[y][x + 1];
            float rate = constants.get_specialization_constant<rate_id>();
            after[cell(row, column)] = relax(tile[y][x], neighbours, rate);
        });
    });
}

std::vector<float> step_on_host(const std::vector<float> &before) {
    std::vector<float> after(before.size());
    for (int row = 0; row < kSide; row++) {
        for (int column = 0; column < kSide; column++) {
            float neighbours = before[cell(row - 1, column)] + before[cell(row + 1, column)] +
                               before[cell(row, column - 1)] + before[cell(row, column + 1)];
            after[cell(row, column)] = relax(before[cell(row, column)], neighbours, kRate);
        }
    }
    return after;
}

int main() {
    sycl::queue queue(sycl::property::queue::in_order{});
    sycl::device device = queue.get_device();
    std::printf("%s: %s\n", device.get_platform().get_info<sycl::info::platform::name>().c_str(),
                device.get_info<sycl::info::device::name>().c_str());

    std::vector<float> expected(kSide * kSide);
    for (int row = kSide / 2 - 8; row < kSide / 2 + 8; row++) {
        std::fill_n(&expected[cell(row, 0)], kSide / 2, 100.0f);
    }
    float *plate = sycl::malloc_shared<float>(expected.size(), queue);
    float *spare = sycl::malloc_shared<float>(expected.size(), queue);
    float *hottest = sycl::malloc_shared<float>(1, queue);
    std::copy(expected.begin(), expected.end(), plate);
    *hottest = 0;

    for (int count = 0; count < kSteps; count++) {
        step(queue, plate, spare);
        std::swap(plate, spare);
        expected = step_on_host(expected);
    }
    queue.parallel_for(sycl::range(expected.size()), sycl::reduction(hottest, sycl::maximum<>()),
                       [=](sycl::id<1> index, auto &maximum) { maximum.combine(plate[index]); });
    queue.wait_and_throw();

    auto close = [](float a, float b) { return std::abs(a - b) < 1e-3f; };
    bool right = std::equal(expected.begin(), expected.end(), plate, close) &&
                 close(*hottest, *std::max_element(expected.begin(), expected.end()));
    std::printf("the hottest cell has %.2f degrees after %d steps: %s\n", *hottest, kSteps,
                right ? "as on the host" : "WRONG");
    for (float *memory : {plate, spare, hottest}) sycl::free(memory, queue);
    return right ? 0 : 1;
}
