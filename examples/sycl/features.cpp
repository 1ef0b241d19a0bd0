// Tries the parts of SYCL one by one, and says which give right results on the default device.
// Build and run it like heat.cpp. An argument picks the checks whose names contain it.
#include <sycl/sycl.hpp>

#include <cmath>
#include <complex>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <vector>

constexpr int kCount = 1024;
constexpr int kGroup = 64;
const sycl::nd_range<1> kGrouped(kCount, kGroup);

template <typename T>
using Shared = std::vector<T, sycl::usm_allocator<T, sycl::usm::alloc::shared>>;

template <typename Test> bool all(Test test) {
    for (int index = 0; index < kCount; index++) {
        if (!test(index)) return false;
    }
    return true;
}

// Runs `kernel` for each work-item, and compares what it returns with `expected` of its index.
template <typename Kernel, typename Expected>
bool each_item(sycl::queue &queue, Kernel kernel, Expected expected, double tolerance = 0) {
    Shared<double> results(kCount, queue);
    double *out = results.data();
    queue.parallel_for(kGrouped, [=](sycl::nd_item<1> item) {
        out[item.get_global_id(0)] = kernel(item, int(item.get_global_id(0)));
    }).wait();
    return all([&](int i) { return std::abs(out[i] - expected(i)) <= tolerance; });
}

bool buffers(sycl::queue &queue) {
    std::vector<int> a(kCount), sum(kCount);
    std::iota(a.begin(), a.end(), 0);
    {
        sycl::buffer<int, 2> in(a.data(), {32, 32}), twice({32, 32}), out(sum.data(), {32, 32});
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor from(in, handler, sycl::read_only);
            sycl::accessor to(twice, handler, sycl::write_only, sycl::no_init);
            handler.parallel_for(in.get_range(), [=](sycl::id<2> i) { to[i] = 2 * from[i]; });
        });
        queue.submit([&](sycl::handler &handler) {
            sycl::accessor x(in, handler, sycl::read_only), y(twice, handler, sycl::read_only);
            sycl::accessor to(out, handler, sycl::write_only);
            handler.parallel_for(in.get_range(), [=](sycl::id<2> i) { to[i] = x[i] + y[i]; });
        });
    }
    return all([&](int i) { return sum[i] == 3 * i; });
}

bool unified_memory(sycl::queue &queue) {
    int *host = sycl::malloc_host<int>(kCount, queue);
    int *device = sycl::malloc_device<int>(kCount, queue);
    int *shared = sycl::malloc_shared<int>(kCount, queue);
    std::iota(host, host + kCount, 0);
    std::vector<sycl::event> ready = {queue.fill(shared, 7, kCount), queue.copy(host, device, kCount),
                                      queue.prefetch(shared, kCount)};
    auto added = queue.parallel_for(sycl::range(kCount - 1), ready,
                                    [=](sycl::id<1> i) { shared[i] += device[i] + host[i]; });
    queue.single_task(added, [=] { shared[kCount - 1] += 2 * (kCount - 1); }).wait();
    bool right = all([&](int i) { return shared[i] == 7 + 2 * i; }) &&
                 sycl::get_pointer_type(device + 5, queue.get_context()) == sycl::usm::alloc::device;
    for (int *memory : {host, device, shared}) sycl::free(memory, queue);
    return right;
}

bool local_memory(sycl::queue &queue) {
    Shared<int> results(kCount, queue);
    int *out = results.data();
    queue.submit([&](sycl::handler &handler) {
        sycl::local_accessor<int> tile(kGroup, handler);
        handler.parallel_for(kGrouped, [=](sycl::nd_item<1> item) {
            tile[item.get_local_id(0)] = item.get_global_id(0);
            sycl::group_barrier(item.get_group());
            out[item.get_global_id(0)] = tile[kGroup - 1 - item.get_local_id(0)];
        });
    }).wait();
    return all([&](int i) { return out[i] == (i ^ (kGroup - 1)); });
}

bool hierarchical(sycl::queue &queue) {
    Shared<int> results(kCount, queue);
    int *out = results.data();
    queue.submit([&](sycl::handler &handler) {
        handler.parallel_for_work_group(sycl::range(kCount / kGroup), sycl::range(kGroup),
                                        [=](sycl::group<1> group) {
            int base = 1000 * group.get_group_id(0);
            group.parallel_for_work_item([&](sycl::h_item<1> item) {
                out[item.get_global_id(0)] = base + item.get_local_id(0);
            });
        });
    }).wait();
    return all([&](int i) { return out[i] == 1000 * (i / kGroup) + i % kGroup; });
}

bool reductions(sycl::queue &queue) {
    constexpr long kMany = 100003;
    Shared<long> integers({0, 0}, queue);
    Shared<double> least(1, 1e9, queue);
    queue.parallel_for(sycl::range(kMany), sycl::reduction(&integers[0], sycl::plus<>()),
                       [](sycl::id<1> i, auto &sum) { sum += i[0]; }).wait();
    queue.parallel_for(kGrouped, sycl::reduction(&integers[1], sycl::bit_or<>()),
                       sycl::reduction(least.data(), sycl::minimum<>()),
                       [](sycl::nd_item<1> item, auto &bits, auto &minimum) {
        bits |= item.get_global_id(0);
        minimum.combine(5.5 - item.get_global_id(0));
    }).wait();
    return integers[0] == kMany * (kMany - 1) / 2 && integers[1] == kCount - 1 &&
           least[0] == 6.5 - kCount;
}

bool work_group_algorithms(sycl::queue &queue) {
    return each_item(queue, [](sycl::nd_item<1> item, int i) {
        auto group = item.get_group();
        return sycl::reduce_over_group(group, i, sycl::maximum<>()) +
               sycl::exclusive_scan_over_group(group, 2.0f, sycl::plus<>()) +
               sycl::inclusive_scan_over_group(group, short(1), sycl::plus<short>()) +
               sycl::reduce_over_group(group, i % kGroup < 3 ? 2 : 1, sycl::multiplies<>()) +
               sycl::group_broadcast(group, i, 5) + sycl::any_of_group(group, i == 70);
    }, [](int i) {
        int local = i % kGroup, first = i - local;
        return first + kGroup - 1 + 2 * local + local + 1 + 8 + first + 5 + (i / kGroup == 1);
    });
}

bool joint_algorithms(sycl::queue &queue) {
    Shared<int> numbers(300, 2, queue);
    int *first = numbers.data();
    return each_item(queue, [=](sycl::nd_item<1> item, int) {
        return sycl::joint_reduce(item.get_group(), first, first + 300, sycl::plus<>());
    }, [](int) { return 600; });
}

bool sub_groups(sycl::queue &queue) {
    return each_item(queue, [](sycl::nd_item<1> item, int i) {
        auto group = item.get_sub_group();
        int size = group.get_local_range()[0], lane = group.get_local_id()[0];
        int next = sycl::shift_group_left(group, i);
        return (sycl::reduce_over_group(group, 1, sycl::plus<>()) == size) +
               (sycl::permute_group_by_xor(group, double(i), 1) == (i ^ 1)) +
               (sycl::select_from_group(group, i, size - 1 - lane) == (i ^ (size - 1))) +
               (lane == size - 1 || next == i + 1) +
               (int(sycl::ext::oneapi::group_ballot(group, i % 2).count()) == size / 2) +
               sycl::all_of_group(group, i >= 0);
    }, [](int) { return 6; });
}

template <typename T>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

bool atomics(sycl::queue &queue) {
    Shared<long> integers(3, queue);
    Shared<float> reals(2, queue);
    queue.parallel_for(sycl::range(kCount), [n = integers.data(), x = reals.data()](sycl::id<1> i) {
        Atomic<long> counter(n[0]), largest(n[1]), swapped(n[2]);
        counter++;
        largest.fetch_max(i);
        long seen = swapped.load(sycl::memory_order::acquire);
        while (!swapped.compare_exchange_weak(seen, seen + 3, sycl::memory_order::acq_rel)) {}
        Atomic<float> total(x[0]), least(x[1]);
        total += 0.5f;
        least.fetch_min(-float(i));
    }).wait();
    return integers[0] == kCount && integers[1] == kCount - 1 && integers[2] == 3 * kCount &&
           reals[0] == kCount / 2 && reals[1] == 1 - kCount;
}

struct Line {
    int slope;
    double offset;
};
constexpr sycl::specialization_id<Line> line_id(Line{1, 0});
constexpr sycl::specialization_id<bool> negate_id(false);

bool specialisation_constants(sycl::queue &queue) {
    Shared<double> results(kCount, queue);
    for (int slope : {3, 5}) {
        queue.submit([&](sycl::handler &handler) {
            handler.set_specialization_constant<line_id>({slope, 0.5});
            handler.set_specialization_constant<negate_id>(true);
            handler.parallel_for(sycl::range(kCount),
                                 [out = results.data()](sycl::item<1> i, sycl::kernel_handler given) {
                Line line = given.get_specialization_constant<line_id>();
                double value = line.slope * int(i) + line.offset;
                out[i] = given.get_specialization_constant<negate_id>() ? -value : value;
            });
        }).wait();
        if (!all([&](int i) { return results[i] == -(slope * i + 0.5); })) return false;
    }
    return true;
}

bool math(sycl::queue &queue) {
    return each_item(queue, [](sycl::nd_item<1>, int i) {
        float x = i / 256.0f;
        int exponent;
        sycl::float4 v = sycl::sqrt(sycl::float4(x, 4, 9, 16));
        return sycl::sin(x) + sycl::exp(double(x)) + std::atan2(x, 2.0f) + std::frexp(x, &exponent) +
               std::abs(std::exp(std::complex<double>(0, x))) + sycl::dot(v, v) +
               sycl::popcount(i) + sycl::clamp(i, 3, 9);
    }, [](int i) {
        double x = i / 256.0;
        int exponent;
        return std::sin(x) + std::exp(x) + std::atan2(x, 2) + std::frexp(x, &exponent) + 1 + x + 29 +
               __builtin_popcount(i) + std::clamp(i, 3, 9);
    }, 1e-3);
}

int main(int count, char **arguments) {
    const std::pair<const char *, bool (*)(sycl::queue &)> checks[] = {
        {"buffers and accessors", buffers},
        {"host, device and shared USM", unified_memory},
        {"local memory", local_memory},
        {"hierarchical kernels", hierarchical},
        {"reductions", reductions},
        {"work-group algorithms", work_group_algorithms},
        {"joint algorithms", joint_algorithms},
        {"sub-groups", sub_groups},
        {"atomics", atomics},
        {"specialisation constants", specialisation_constants},
        {"math", math},
    };
    sycl::queue queue;
    std::puts(queue.get_device().get_platform().get_info<sycl::info::platform::name>().c_str());
    int failures = 0;
    for (auto [name, check] : checks) {
        if (count > 1 && !std::strstr(name, arguments[1])) continue;
        bool right = false;
        try {
            right = check(queue);
        } catch (const sycl::exception &error) {
            std::puts(error.what());
        }
        std::printf("%-30s %s\n", name, right ? "right" : "WRONG");
        failures += !right;
    }
    return failures != 0;
}
