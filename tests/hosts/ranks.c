/* An MPI host: one rank reads the model and broadcasts it. Usage: mpirun ranks MODEL OUT */
#include <mpi.h>

#include "host.h"

enum { COUNT = 4 * 2503 };
static double in[COUNT][INPUT_COUNT], local_outputs[COUNT][OUTPUT_COUNT], gathered_outputs[COUNT][OUTPUT_COUNT];

static landau_model *broadcast_model(const char *name, int rank) {
  landau_model *model = rank == 0 ? open_model(name, NULL) : NULL;
  size_t size;
  const void *file = landau_model_bytes(model, &size);
  int length = (int)size;
  MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD);
  void *bytes = rank == 0 ? (void *)file : malloc(length);
  MPI_Bcast(bytes, length, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (rank != 0) {
    CHECK_OK(landau_model_from_bytes(bytes, length, NULL, &model));
    free(bytes);
  }
  return model;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, rank_count;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  CHECK(argc == 3 && COUNT % rank_count == 0);
  landau_model *model = broadcast_model(argv[1], rank);
  printf("%s\n", landau_model_hash(model));

  const int count = COUNT / rank_count;
  for (int i = 0; i < count; i++) {
    make_cell((size_t)rank * count + i, in[i]);
  }
  CHECK_OK(query_rows(model, count, in[0], local_outputs[0], NULL, 1));
  MPI_Gather(local_outputs, count * OUTPUT_COUNT, MPI_DOUBLE, gathered_outputs, count * OUTPUT_COUNT, MPI_DOUBLE, 0,
             MPI_COMM_WORLD);
  if (rank == 0) {
    FILE *file = fopen(argv[2], "wb");
    CHECK(file != NULL && fwrite(gathered_outputs, sizeof gathered_outputs, 1, file) == 1 && fclose(file) == 0);
  }
  landau_model_free(model);
  return MPI_Finalize();
}
