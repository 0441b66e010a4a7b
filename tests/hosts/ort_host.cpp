// A host with its own ONNX Runtime environment, locale or forks, beside the `ort` engine. Each check is a subcommand.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <locale>
#include <string>
#include <thread>
#include <vector>

#include <landau.hpp>

namespace {

void require(bool condition, const char *description) {
  if (!condition) {
    std::fprintf(stderr, "failed: %s\n", description);
    std::_Exit(1);
  }
}

double predict(const landau::Model &model) { return model.predict({1.2}, {0.0}).at(0); }

// The wheel has no headers, so these are the indices of `OrtApi`'s functions, which never change.
enum OrtFunction : std::uint8_t { CREATE_ENV_WITH_CUSTOM_LOGGER = 4, CREATE_SESSION = 7, CREATE_SESSION_OPTIONS = 10 };

template <class... Arguments> void call_ort(OrtFunction index, Arguments... arguments) {
  struct ApiBase {
    void *const *(*get_api)(unsigned);
  };
  const char *path = std::getenv("ORT_DYLIB_PATH");
  void *library = dlopen(path, RTLD_NOW);
  require(path != nullptr && library != nullptr, "the host loads ORT_DYLIB_PATH");
  void *const *api = reinterpret_cast<const ApiBase *(*)()>(dlsym(library, "OrtGetApiBase"))()->get_api(17);
  require(reinterpret_cast<void *(*)(Arguments...)>(api[index])(arguments...) == nullptr, "the host's call succeeds");
}

void count_message(void *count, int, const char *, const char *, const char *, const char *) {
  ++*static_cast<std::atomic<int> *>(count);
}

void check_logs(const char *model_path, bool is_host_first) {
  static std::atomic<int> message_count;
  const int verbose = 0;
  const double expected = is_host_first ? 0 : predict(landau::Model(model_path, {"ort"}));
  void *environment = nullptr, *options = nullptr, *session = nullptr;
  call_ort(CREATE_ENV_WITH_CUSTOM_LOGGER, count_message, static_cast<void *>(&message_count), verbose, "host",
           &environment);
  int previous_count = message_count;
  const double actual = predict(landau::Model(model_path, {"ort"}));
  require(actual > 0 && (is_host_first || actual == expected), "landau returns the expected energy");
  require(message_count == previous_count, "landau writes nothing to the host's log");

  call_ort(CREATE_SESSION_OPTIONS, &options);
  previous_count = message_count;
  call_ort(CREATE_SESSION, environment, model_path, options, &session);
  require(message_count > previous_count, "the host's session writes to the host's log");
}

void print_in_locale(const char *model_path) {
  // This sets the C library's locale too.
  std::locale::global(std::locale(""));
  std::printf("%.6f\n", predict(landau::Model(model_path, {"ort"})));
}

void check_fork(const char *model_path) {
  const landau::Model model(model_path, {"ort"});
  const std::vector<double> times(2000, 1.0);
  const std::vector<double> expected = model.predict({1.2}, times);
  std::atomic<bool> is_finished{false};
  std::thread caller([&] {
    while (!is_finished) {
      require(model.predict({1.2}, times) == expected, "the parent's thread gets the same bits");
    }
  });
  std::thread opener([&] {
    while (!is_finished) {
      predict(landau::Model(model_path, {"ort"}));
    }
  });
  for (int round = 0; round < 20; round++) {
    require(model.predict({1.2}, times) == expected, "the forking thread gets the same bits");
    if (fork() == 0) {
      alarm(60);
      const bool is_same = model.predict({1.2}, times) == expected;
      _exit(is_same && landau::Model(model_path, {"ort"}).predict({1.2}, times) == expected ? 0 : 1);
    }
    int status = 0;
    require(wait(&status) > 0 && status == 0, "the child gets the same bits");
  }
  is_finished = true;
  caller.join();
  opener.join();
}

} // namespace

int main(int argc, char **argv) try {
  require(argc == 3, "usage: ort_host host-first|landau-first|locale|fork MODEL");
  const std::string check = argv[1];
  if (check == "locale") {
    print_in_locale(argv[2]);
  } else if (check == "fork") {
    check_fork(argv[2]);
  } else {
    check_logs(argv[2], check == "host-first");
  }
} catch (const std::exception &error) {
  require(false, error.what());
}
