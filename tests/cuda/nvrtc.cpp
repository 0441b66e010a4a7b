// A mock NVRTC whose "machine code" is the source itself, for the simulated driver to compile.
#include <cstring>
#include <string>

extern "C" {

int nvrtcVersion(int *major, int *minor) { return *major = 12, *minor = 9, 0; }

int nvrtcGetNumSupportedArchs(int *count) { return *count = 2, 0; }

int nvrtcGetSupportedArchs(int *architectures) { return architectures[0] = 70, architectures[1] = 90, 0; }

int nvrtcCreateProgram(std::string **program, const char *source, const char *, int, const char **, const char **) {
  *program = new std::string(source);
  return 0;
}

int nvrtcCompileProgram(std::string *, int, const char **) { return 0; }

int nvrtcGetCUBINSize(std::string *program, std::size_t *size) {
  *size = program->size() + 1;
  return 0;
}

int nvrtcGetCUBIN(std::string *program, char *image) {
  std::memcpy(image, program->c_str(), program->size() + 1);
  return 0;
}

int nvrtcDestroyProgram(std::string **program) {
  delete *program;
  return 0;
}
}
