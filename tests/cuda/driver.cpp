// A simulated libcuda, which runs the kernels' own sources on the CPU.
//
// It is strict where a GPU would be. Calls need a current context. Work is queued until its stream is
// synchronised. New device and shared memory hold NaNs and end at a guard page.
// SIMULATED_DEVICES, _ARCHITECTURE, _DRIVER_VERSION, _MEMORY and _SHARED_MEMORY describe the machine, and
// SIMULATED_EXPECTED_DEVICE is the only device that opens.
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "threads.hpp"

namespace {

enum Status {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  INVALID_CONTEXT = 201,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  LAUNCH_FAILED = 719,
  NOT_SUPPORTED = 801,
};

long read_setting(const std::string &name, long default_value) {
  const char *text = std::getenv(("SIMULATED_" + name).c_str());
  return text != nullptr ? std::strtol(text, nullptr, 10) : default_value;
}

long get_shared_memory_limit() { return read_setting("SHARED_MEMORY", 232448); }

// Memory that ends at a guard page, to within its 16-byte alignment.
class GuardedMemory {
public:
  explicit GuardedMemory(std::size_t bytes) : size(bytes), mapped((bytes / PAGE + 3) * PAGE) {
    base = static_cast<unsigned char *>(mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(base + PAGE, mapped - 2 * PAGE, PROT_READ | PROT_WRITE);
    std::memset(base + PAGE, 0xff, mapped - 2 * PAGE);
    first = base + mapped - PAGE - (bytes + 15) / 16 * 16;
  }
  GuardedMemory(const GuardedMemory &) = delete;
  GuardedMemory &operator=(const GuardedMemory &) = delete;
  ~GuardedMemory() { munmap(base, mapped); }

  unsigned char *first;
  std::size_t size;

private:
  static inline const std::size_t PAGE = sysconf(_SC_PAGESIZE);
  std::size_t mapped;
  unsigned char *base;
};

struct Function {
  void (*run)(void *);
  std::size_t argument_size;
  long shared_limit = 49152;
};

// Compiled for the CPU, or else a real cubin, which can be searched but not run.
struct Module {
  void *library = nullptr;
  std::string cubin;
  std::map<std::string, Function> functions;
};

struct Machine {
  std::mutex mutex;
  int retain_count = 0;
  long allocated_bytes = 0;
  std::map<const unsigned char *, GuardedMemory *> allocations;
  // By stream; the default stream is null.
  std::map<void *, std::vector<std::function<bool()>>> queues{{nullptr, {}}};
};

// Never destroyed, since a model may be freed while the program exits.
Machine &machine = *new Machine;
thread_local std::vector<void *> contexts;

template <class Call> int call_in_context(Call call) {
  const std::lock_guard lock(machine.mutex);
  return contexts.empty() || contexts.back() != &machine || machine.retain_count == 0 ? INVALID_CONTEXT : call();
}

template <class Call> int call_in_stream(void *stream, Call call) {
  return call_in_context([&] { return machine.queues.count(stream) == 0 ? INVALID_HANDLE : call(); });
}

bool is_on_device(const unsigned char *first, std::size_t bytes) {
  auto after = machine.allocations.upper_bound(first);
  return after != machine.allocations.begin() && (--after, first + bytes <= after->first + after->second->size);
}

Status drain_stream(void *stream) {
  bool is_successful = true;
  for (const auto &work : machine.queues[stream]) {
    is_successful = is_successful && work();
  }
  machine.queues[stream].clear();
  return is_successful ? SUCCESS : LAUNCH_FAILED;
}

Status drain_all_streams() {
  Status status = SUCCESS;
  for (const auto &queue : machine.queues) {
    status = drain_stream(queue.first) == SUCCESS ? status : LAUNCH_FAILED;
  }
  return status;
}

// Compiles beside this library, once for each source.
void *compile_source(const std::string &source) {
  Dl_info self;
  dladdr(&threadIdx, &self);
  const std::filesystem::path directory = std::filesystem::absolute(self.dli_fname).parent_path();
  const std::string name = directory / std::to_string(std::hash<std::string>{}(source));
  if (!std::filesystem::exists(name + ".so")) {
    const std::string temporary_path = name + "-" + std::to_string(getpid());
    std::ofstream(temporary_path + ".cu") << source;
    // Like a GPU, this fuses multiplications with additions, and faults on a misaligned access.
    const std::string options =
        "-std=c++17 -O2 -march=native -ffp-contract=fast -fno-strict-aliasing -fPIC -shared "
        "-fsanitize=alignment,bounds,signed-integer-overflow -fsanitize-undefined-trap-on-error "
        "-Wall -Wextra -Werror -Wno-unknown-pragmas -Wno-parentheses";
    const std::string command = "c++ " + options + " -include '" + (directory / "device.hpp").string() + "' -x c++ '" +
                                temporary_path + ".cu' -x none '" + self.dli_fname + "' -o '" + temporary_path + "'";
    if (std::system(command.c_str()) != 0) {
      return nullptr;
    }
    std::filesystem::rename(temporary_path, name + ".so");
  }
  return dlopen((name + ".so").c_str(), RTLD_NOW);
}

} // namespace

extern "C" {

int cuInit(unsigned) { return read_setting("DEVICES", 1) > 0 ? SUCCESS : NO_DEVICE; }

int cuGetErrorString(int, const char **text) { return *text = "simulated", SUCCESS; }

int cuDeviceGetCount(int *count) { return *count = static_cast<int>(read_setting("DEVICES", 1)), SUCCESS; }

int cuDriverGetVersion(int *version) {
  return *version = static_cast<int>(read_setting("DRIVER_VERSION", 13000)), SUCCESS;
}

int cuDeviceGet(int *device, int index) {
  return *device = index, read_setting("EXPECTED_DEVICE", index) == index ? SUCCESS : INVALID_DEVICE;
}

int cuDeviceGetAttribute(int *value, int attribute, int) {
  const long architecture = read_setting("ARCHITECTURE", 90);
  const std::map<int, long> attributes{
      {75, architecture / 10}, {76, architecture % 10}, {88, 0}, {97, get_shared_memory_limit()}};
  return attributes.count(attribute) == 0 ? INVALID_VALUE
                                          : (*value = static_cast<int>(attributes.at(attribute)), SUCCESS);
}

int cuDevicePrimaryCtxRetain(void **context, int) {
  const std::lock_guard lock(machine.mutex);
  ++machine.retain_count;
  return *context = &machine, SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int) {
  const std::lock_guard lock(machine.mutex);
  if (--machine.retain_count == 0 && (machine.allocated_bytes > 0 || machine.queues.size() > 1)) {
    std::abort(); // Memory or a stream has leaked.
  }
  return SUCCESS;
}

int cuCtxPushCurrent_v2(void *context) { return contexts.push_back(context), SUCCESS; }

int cuCtxPopCurrent_v2(void **context) {
  return contexts.empty() ? INVALID_CONTEXT : (*context = contexts.back(), contexts.pop_back(), SUCCESS);
}

int cuCtxGetCurrent(void **context) { return *context = contexts.empty() ? nullptr : contexts.back(), SUCCESS; }

int cuCtxSynchronize() { return call_in_context(drain_all_streams); }

int cuMemGetInfo_v2(std::size_t *free, std::size_t *total) {
  return call_in_context(
      [&] { return *total = read_setting("MEMORY", 1L << 30), *free = *total - machine.allocated_bytes, SUCCESS; });
}

int cuMemAlloc_v2(unsigned char **address, std::size_t bytes) {
  return call_in_context([&] {
    if (bytes == 0 || bytes > static_cast<std::size_t>(read_setting("MEMORY", 1L << 30) - machine.allocated_bytes)) {
      return bytes == 0 ? INVALID_VALUE : OUT_OF_MEMORY;
    }
    auto *memory = new GuardedMemory(bytes);
    machine.allocated_bytes += static_cast<long>(bytes);
    machine.allocations[ *address = memory->first] = memory;
    return SUCCESS;
  });
}

int cuMemFree_v2(unsigned char *address) {
  return call_in_context([&] {
    const auto allocation = machine.allocations.extract(address);
    if (allocation.empty()) {
      return INVALID_VALUE;
    }
    machine.allocated_bytes -= static_cast<long>(allocation.mapped()->size);
    delete allocation.mapped();
    return SUCCESS;
  });
}

int cuMemAllocAsync(unsigned char **address, std::size_t bytes, void *) { return cuMemAlloc_v2(address, bytes); }

int cuMemFreeAsync(unsigned char *address, void *stream) {
  const int status = call_in_stream(stream, [&] { return drain_stream(stream); });
  return cuMemFree_v2(address) | status;
}

int cuPointerGetAttribute(unsigned char **value, int attribute, unsigned char *address) {
  return call_in_context(
      [&] { return attribute == 3 && is_on_device(address, 1) ? (*value = address, SUCCESS) : INVALID_VALUE; });
}

int cuStreamCreate(void **stream, unsigned) {
  return call_in_context([&] { return machine.queues[*stream = new char], SUCCESS; });
}

int cuStreamSynchronize(void *stream) {
  return call_in_stream(stream, [&] { return drain_stream(stream); });
}

int cuStreamDestroy_v2(void *stream) {
  return call_in_stream(stream, [&] {
    const Status status = drain_stream(stream);
    machine.queues.erase(stream);
    delete static_cast<char *>(stream);
    return status;
  });
}

int cuMemcpyHtoDAsync_v2(unsigned char *to, const unsigned char *from, std::size_t bytes, void *stream) {
  return call_in_stream(stream, [&] {
    if (!is_on_device(to, bytes)) {
      return INVALID_VALUE;
    }
    machine.queues[stream].emplace_back(
        [to, staged = std::vector(from, from + bytes)] { return std::copy(staged.begin(), staged.end(), to), true; });
    return SUCCESS;
  });
}

int cuMemcpyDtoHAsync_v2(unsigned char *to, const unsigned char *from, std::size_t bytes, void *stream) {
  return call_in_stream(stream, [&] {
    if (!is_on_device(from, bytes)) {
      return INVALID_VALUE;
    }
    machine.queues[stream].emplace_back([=] { return std::copy_n(from, bytes, to), true; });
    return SUCCESS;
  });
}

int cuModuleLoadData(Module **module, const char *image) {
  return call_in_context([&] {
    *module = new Module;
    if (std::strncmp(image, ELFMAG, SELFMAG) != 0) {
      return ((*module)->library = compile_source(image)) != nullptr ? SUCCESS : INVALID_IMAGE;
    }
    Elf64_Ehdr header;
    std::memcpy(&header, image, sizeof header);
    (*module)->cubin.assign(image, header.e_shoff);
    // CUDA 13's cubins keep their architecture in the second byte of the flags.
    const bool is_compatible =
        header.e_machine == EM_CUDA && (header.e_flags >> 8 & 0xff) == read_setting("ARCHITECTURE", 90);
    return is_compatible ? SUCCESS : INVALID_IMAGE;
  });
}

int cuModuleUnload(Module *module) {
  return call_in_context([&] { return delete module, SUCCESS; });
}

int cuModuleGetFunction(Function **function, Module *module, const char *text) {
  return call_in_context([&] {
    const std::string name = text;
    *function = &module->functions[name];
    if (module->library == nullptr) {
      return module->cubin.find(".text." + name + '\0') != std::string::npos ? SUCCESS : NOT_FOUND;
    }
    void *run = dlsym(module->library, ("kernel_" + name).c_str());
    if (run == nullptr) {
      return NOT_FOUND;
    }
    (*function)->run = reinterpret_cast<void (*)(void *)>(run);
    (*function)->argument_size = *static_cast<std::size_t *>(dlsym(module->library, ("size_" + name).c_str()));
    return SUCCESS;
  });
}

int cuFuncSetAttribute(Function *function, int attribute, int value) {
  return call_in_context([&] {
    return attribute == 8 && value <= get_shared_memory_limit() ? (function->shared_limit = value, SUCCESS)
                                                                : INVALID_VALUE;
  });
}

int cuLaunchKernel(Function *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, unsigned count,
                   unsigned count_y, unsigned count_z, unsigned shared_bytes, void *stream, char **arguments, void **) {
  return call_in_stream(stream, [&] {
    if (function->run == nullptr || blocks_y * blocks_z * count_y * count_z != 1) {
      return NOT_SUPPORTED;
    }
    if (blocks == 0 || count > threads::MAX_COUNT || shared_bytes > function->shared_limit ||
        function->argument_size > 4096) {
      return INVALID_VALUE;
    }
    std::vector<char> argument(arguments[0], arguments[0] + function->argument_size);
    machine.queues[stream].emplace_back([=, run = function->run]() mutable {
      const GuardedMemory shared(shared_bytes);
      threads::kernel = run, threads::argument = argument.data(), shared_memory = shared.first, gridDim.x = blocks;
      for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        std::memset(shared.first, 0xff, shared.size);
        if (!threads::run_block(count)) {
          return false;
        }
      }
      return true;
    });
    return SUCCESS;
  });
}
}
