#include <stdio.h>

#include <landau.h>

int main(void) {
  /* Each cell holds n, T, the wave's amplitude and its age. Amplitude 0 means linear theory. */
  const double state[2][4] = {{1, 1, 0, 0}, {1, 1, 0.5, 30}}, k = 0.5;
  double gamma[2];
  uint8_t flags[2];
  const landau_cells cells = {.density = {&state[0][0], 4},
                              .temperature = {&state[0][1], 4},
                              .wavenumber = {&k, 0},
                              .amplitude = {&state[0][2], 4},
                              .age = {&state[0][3], 4}};
  const landau_damping out = {.damping_rate = {gamma, 1}, .flags = {flags, 1}};

  landau_model *model;
  if (landau_model_open("damping", NULL, &model) != LANDAU_OK ||
      landau_query_damping(model, 2, &cells, &out) != LANDAU_OK) {
    fprintf(stderr, "%s\n", landau_last_error());
    return 1;
  }
  printf("linear %.5f, trapped %.5f, from model %s\n", gamma[0], gamma[1], landau_model_hash(model));
  landau_model_free(model);
  return 0;
}
