// The destination of --out or --moments, with the same guarantees as the `landau` command's outputs.
#pragma once

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace output {

namespace fs = std::filesystem;

inline void require_success(bool has_succeeded) {
  if (!has_succeeded) {
    throw std::system_error(errno, std::generic_category());
  }
}

/// Whether a resolved path is /proc/PID/fd/N, /proc/PID/task/TID/fd/N or /dev/fd/N.
inline bool is_descriptor_path(const fs::path &path) {
  const fs::path directory = path.parent_path();
  return directory == "/dev/fd" || (path.native().rfind("/proc/", 0) == 0 && directory.filename() == "fd");
}

inline bool is_own_descriptor_path(const fs::path &path) {
  return is_descriptor_path(path) &&
         (path.parent_path() == "/dev/fd" || path.native().rfind((fs::canonical("/proc/self") / "").native(), 0) == 0);
}

/// Like `fs::canonical`, but the file need not exist, and a descriptor path is not followed to its file.
inline fs::path follow_symlinks(fs::path path) {
  constexpr int max_symlink_count = 40;
  for (int count = 0; count < max_symlink_count; ++count) {
    const fs::path directory = fs::canonical(fs::absolute(path).parent_path());
    path = directory / path.filename();
    if (is_descriptor_path(path) || !fs::is_symlink(path)) {
      return path;
    }
    path = directory / fs::read_symlink(path);
  }
  throw std::system_error(ELOOP, std::generic_category());
}

/// The ONNX file at `model_path` and the side files that hold its weights. A pipe is not read.
inline std::vector<fs::path> list_model_files(const fs::path &model_path) {
  std::error_code ignored;
  if (!fs::is_regular_file(model_path, ignored)) {
    return {};
  }
  std::ifstream file(model_path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  // The protobuf encoding of an `external_data` entry with the key "location", up to its value's varint length.
  const std::string key = "\x0a\x08location\x12";
  std::vector<fs::path> paths{model_path};
  for (auto index = bytes.find(key); index != std::string::npos; index = bytes.find(key, index)) {
    index += key.size();
    std::size_t length = static_cast<unsigned char>(bytes[index]);
    if (length >= 128 && index + 1 < bytes.size()) {
      length = length - 128 + std::size_t{128} * static_cast<unsigned char>(bytes[++index]);
    }
    if (index < bytes.size()) {
      paths.push_back(model_path.parent_path() / bytes.substr(index + 1, length));
    }
  }
  return paths;
}

/// A temporary file that is removed on destruction, SIGINT or SIGTERM. At most two may exist at a time.
class TemporaryFile {
public:
  TemporaryFile() = default;
  TemporaryFile(const TemporaryFile &) = delete;
  TemporaryFile &operator=(const TemporaryFile &) = delete;
  ~TemporaryFile() {
    if (is_pending()) {
      remove_pending_file(*slot_);
    }
  }

  /// Creates the file in the directory of `target`, and returns its descriptor.
  int create_beside(const fs::path &target) {
    path_ = target.parent_path() / (".landau-" + std::to_string(std::random_device()()) + ".part");
    for (const int signal : {SIGINT, SIGTERM}) {
      if (std::signal(signal, handle_signal) == SIG_IGN) {
        std::signal(signal, SIG_IGN);
      }
    }
    const int descriptor = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL, 0666);
    require_success(descriptor >= 0);
    slot_ = &pending_paths_.at(pending_paths_[0] == nullptr ? 0 : 1);
    *slot_ = path_.c_str();
    return descriptor;
  }

  bool is_pending() const { return slot_ != nullptr; }

  void rename_to(const fs::path &target) {
    fs::rename(path_, target);
    *std::exchange(slot_, nullptr) = nullptr;
  }

private:
  using Slot = std::atomic<const char *>;

  static void remove_pending_file(Slot &slot) {
    if (const char *path = slot.exchange(nullptr)) {
      ::unlink(path);
    }
  }

  static void handle_signal(int signal) {
    for (Slot &slot : pending_paths_) {
      remove_pending_file(slot);
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static inline std::array<Slot, 2> pending_paths_{};
  Slot *slot_ = nullptr;
  fs::path path_;
};

/// A file that the run reads, with its role in messages.
struct Input {
  std::string description;
  fs::path path;
};

/// A regular file is replaced only by `commit`. A device, a pipe or a descriptor path is appended to.
class File {
public:
  /// An empty `path` is standard output. Throws if the file is read-only or is one of `inputs`.
  File(const std::string &flag, const std::string &path, const std::vector<Input> &inputs)
      : description_(path.empty() ? "standard output" : flag + " `" + path + "`") {
    for (const Input &input : inputs) {
      std::error_code ignored;
      if (fs::equivalent(path.empty() ? "/dev/stdout" : path, input.path, ignored)) {
        throw std::runtime_error(description_ + " and " + input.description + " `" + input.path.native() +
                                 "` are the same file: an output must not overwrite an input");
      }
    }
    add_error_context([&] {
      stream_.reset(::fdopen(path.empty() ? ::dup(STDOUT_FILENO) : open_descriptor(path), "w"));
      require_success(stream_ != nullptr);
    });
  }

  /// Throws if `other` writes to the same file, whether or not that exists yet.
  void require_distinct_from(const File &other) const {
    std::error_code ignored;
    if (follow_symlinks(target_) == follow_symlinks(other.target_) || fs::equivalent(target_, other.target_, ignored)) {
      throw std::runtime_error(description_ + " and " + other.description_ + " are the same file");
    }
  }

  void write(const std::string &text) {
    add_error_context([&] { require_success(std::fputs(text.c_str(), stream_.get()) >= 0); });
  }

  void commit() {
    add_error_context([&] {
      require_success(std::fflush(stream_.get()) == 0);
      if (temporary_.is_pending()) {
        require_success(::fsync(::fileno(stream_.get())) == 0);
        temporary_.rename_to(target_);
      }
    });
  }

private:
  struct StreamCloser {
    void operator()(std::FILE *stream) const { std::fclose(stream); }
  };

  template <class Operation> void add_error_context(Operation operation) const {
    try {
      operation();
    } catch (const std::system_error &error) {
      throw std::runtime_error("cannot write " + description_ + ": " + error.code().message());
    }
  }

  int open_descriptor(const fs::path &path) {
    target_ = follow_symlinks(path);
    const fs::file_status status = fs::status(target_);
    if (fs::exists(status) && is_own_descriptor_path(target_)) {
      // A duplicate shares the original's offset, so that later writes to the original follow ours.
      const int descriptor = ::dup(std::stoi(target_.filename()));
      require_success(descriptor >= 0);
      if ((::fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        throw std::runtime_error(description_ + ": the descriptor is read-only");
      }
      require_success(!fs::is_regular_file(status) || ::lseek(descriptor, 0, SEEK_END) >= 0);
      return descriptor;
    }
    if (is_descriptor_path(target_) || (fs::exists(status) && !fs::is_regular_file(status))) {
      const int descriptor = ::open(target_.c_str(), O_WRONLY | O_APPEND);
      require_success(descriptor >= 0);
      return descriptor;
    }
    if (!fs::exists(status)) {
      return temporary_.create_beside(target_);
    }
    // A rename ignores the file's permissions, and root ignores them in `access` too.
    const auto mode = static_cast<mode_t>(status.permissions() & fs::perms::all);
    if ((mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) {
      throw std::runtime_error(description_ + ": the file is read-only");
    }
    require_success(::access(target_.c_str(), W_OK) == 0);
    const int descriptor = temporary_.create_beside(target_);
    require_success(::fchmod(descriptor, mode) == 0);
    return descriptor;
  }

  std::string description_;
  fs::path target_ = "/dev/stdout";
  TemporaryFile temporary_;
  std::unique_ptr<std::FILE, StreamCloser> stream_;
};

} // namespace output
