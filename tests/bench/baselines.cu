// What meshpipe's kernels are measured against.
#include "tests/bench/bench.h"

#include "kernels/cuda/cuda.cuh"

#include <cusparse.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace {

__global__ void textbook_kernel(bench_csr csr) {
  const int vert = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (vert >= csr.verts)
    return;
  const double *__restrict__ from = csr.from;
  const double x = from[3 * vert], y = from[3 * vert + 1], z = from[3 * vert + 2];
  double sum_x = 0, sum_y = 0, sum_z = 0;
  const int begin = csr.starts[vert], end = csr.starts[vert + 1];
  for (int at = begin; at < end; at++) {
    const double *neighbour = from + 3 * csr.neighbours[at];
    sum_x += neighbour[0] - x;
    sum_y += neighbour[1] - y;
    sum_z += neighbour[2] - z;
  }
  csr.to[3 * vert] = x + csr.lambda / (end - begin) * sum_x;
  csr.to[3 * vert + 1] = y + csr.lambda / (end - begin) * sum_y;
  csr.to[3 * vert + 2] = z + csr.lambda / (end - begin) * sum_z;
}

template <typename Word>
__device__ void copy_row(const mp_move &move, int64_t old_row, int64_t new_row) {
  const int words = static_cast<int>(move.row_bytes / sizeof(Word));
  for (int word = 0; word < words; word++)
    static_cast<Word *>(move.to)[new_row * words + word] =
        static_cast<const Word *>(move.from)[old_row * words + word];
}

__global__ void move_vertices_kernel(const __grid_constant__ bench_compaction c) {
  const int vert = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (vert >= c.verts)
    return;
  const int count = c.counts[vert];
  if (count == 0) {
    if (c.scans)
      c.scratch[vert] = c.scratch[c.vert_to_kept[vert]];
    return;
  }
  const int first = c.scratch[vert];
  for (int copy = 0; copy < count; copy++)
    for (const mp_move &move : c.moves)
      if (move.row_bytes % 8 == 0)
        copy_row<uint64_t>(move, vert, first + copy);
      else
        copy_row<uint32_t>(move, vert, first + copy);
}

__global__ void rewrite_corners_kernel(const __grid_constant__ bench_compaction c) {
  const int64_t corner = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (corner < c.corners)
    c.new_corners[corner] = c.scratch[c.old_corners[corner]];
}

using task = std::function<void()>;

double time_task(const task &work) {
  return bench_time([](const void *context) { (*static_cast<const task *>(context))(); }, &work);
}

void require_success(cusparseStatus_t status) {
  bench_require(status == CUSPARSE_STATUS_SUCCESS, cusparseGetErrorString(status));
}

// The averaging matrix, and its operands in one layout.
struct product {
  static constexpr double one = 1, zero = 0;
  static constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const bench_csr &csr;
  const bool by_rows;
  cusparseHandle_t handle{};
  cusparseSpMatDescr_t matrix{};
  double *weights, *from;

  size_t place(size_t vert, size_t axis) const {
    return by_rows ? 3 * vert + axis : axis * static_cast<size_t>(csr.verts) + vert;
  }

  product(const bench_csr &graph, bool is_by_rows) : csr(graph), by_rows(is_by_rows) {
    const auto verts = static_cast<size_t>(csr.verts);
    std::vector<int32_t> starts(verts + 1);
    std::vector<double> host_weights, points(3 * verts), laid_out(3 * verts);
    mp_download(starts.data(), csr.starts, starts.size() * sizeof(int32_t));
    mp_download(points.data(), csr.from, points.size() * sizeof(double));
    for (size_t vert = 0; vert < verts; vert++) {
      const int degree = starts[vert + 1] - starts[vert];
      host_weights.insert(host_weights.end(), static_cast<size_t>(degree), 1.0 / degree);
      for (size_t axis = 0; axis < 3; axis++)
        laid_out[place(vert, axis)] = points[3 * vert + axis];
    }
    weights =
        static_cast<double *>(mp_alloc_from_host(host_weights.data(), csr.entries, sizeof(double)));
    from =
        static_cast<double *>(mp_alloc_from_host(laid_out.data(), csr.verts, 3 * sizeof(double)));
    require_success(cusparseCreate(&handle));
    require_success(cusparseSetStream(handle, mp_cuda()->stream));
    require_success(cusparseCreateCsr(&matrix, csr.verts, csr.verts, csr.entries, csr.starts,
                                      csr.neighbours, weights, CUSPARSE_INDEX_32I,
                                      CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    mp_fill(csr.to, 0, 3 * verts * sizeof(double));
  }

  ~product() {
    cusparseDestroySpMat(matrix);
    cusparseDestroy(handle);
    mp_free(weights);
    mp_free(from);
  }

  void check(const double *means) const {
    std::vector<double> result(3 * static_cast<size_t>(csr.verts));
    mp_download(result.data(), csr.to, result.size() * sizeof(double));
    for (size_t at = 0; at < result.size(); at++)
      bench_require(std::abs(result[place(at / 3, at % 3)] - means[at]) < 1e-12,
                    "cuSPARSE gives the mean");
  }

  double time_spmm(cusparseSpMMAlg_t algorithm) const {
    const cusparseOrder_t order = by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
    cusparseDnMatDescr_t in, out;
    require_success(
        cusparseCreateDnMat(&in, csr.verts, 3, by_rows ? 3 : csr.verts, from, CUDA_R_64F, order));
    require_success(cusparseCreateDnMat(&out, csr.verts, 3, by_rows ? 3 : csr.verts, csr.to,
                                        CUDA_R_64F, order));
    const auto call = [&](auto function, auto last) {
      require_success(function(handle, plain, plain, &one, matrix, in, &zero, out, CUDA_R_64F,
                               algorithm, last));
    };
    size_t bytes;
    call(cusparseSpMM_bufferSize, &bytes);
    MP_SCRATCH void *workspace = mp_alloc(1, bytes);
    call(cusparseSpMM_preprocess, workspace);
    const double ms = time_task([&] { call(cusparseSpMM, workspace); });
    cusparseDestroyDnMat(in);
    cusparseDestroyDnMat(out);
    return ms;
  }

  double time_three_spmvs() const {
    cusparseDnVecDescr_t in[3], out[3];
    for (size_t axis = 0; axis < 3; axis++) {
      require_success(cusparseCreateDnVec(&in[axis], csr.verts, from + place(0, axis), CUDA_R_64F));
      require_success(
          cusparseCreateDnVec(&out[axis], csr.verts, csr.to + place(0, axis), CUDA_R_64F));
    }
    const auto call = [&](auto function, int axis, auto last) {
      require_success(function(handle, plain, &one, matrix, in[axis], &zero, out[axis], CUDA_R_64F,
                               CUSPARSE_SPMV_ALG_DEFAULT, last));
    };
    size_t bytes;
    call(cusparseSpMV_bufferSize, 0, &bytes);
    MP_SCRATCH void *workspace = mp_alloc(1, bytes);
#if CUSPARSE_VERSION >= 12300
    call(cusparseSpMV_preprocess, 0, workspace);
#endif
    const double ms = time_task([&] {
      for (int axis = 0; axis < 3; axis++)
        call(cusparseSpMV, axis, workspace);
    });
    for (int axis = 0; axis < 3; axis++) {
      cusparseDestroyDnVec(in[axis]);
      cusparseDestroyDnVec(out[axis]);
    }
    return ms;
  }
};

} // namespace

double bench_time(void (*work)(const void *context), const void *context) {
  constexpr size_t warm_ups = 3, runs = 15;
  std::vector<cudaEvent_t> events(runs + 1);
  for (cudaEvent_t &event : events)
    mp_cuda_check(cudaEventCreate(&event), "timing");
  for (size_t run = 0; run < warm_ups + runs; run++) {
    work(context);
    if (run + 1 >= warm_ups)
      mp_cuda_check(cudaEventRecord(events[run + 1 - warm_ups], mp_cuda()->stream), "timing");
  }
  mp_backend_wait();
  std::vector<float> times(runs);
  for (size_t run = 0; run < runs; run++)
    mp_cuda_check(cudaEventElapsedTime(&times[run], events[run], events[run + 1]), "timing");
  for (cudaEvent_t event : events)
    cudaEventDestroy(event);
  bench_require(!mp_failed(), "the timed work ran");
  std::sort(times.begin(), times.end());
  return times[runs / 2];
}

void bench_textbook_sweep(const void *csr) {
  const auto &graph = *static_cast<const bench_csr *>(csr);
  mp_cuda_launch("the textbook sweep", textbook_kernel, mp_cuda_blocks(graph.verts), MP_BLOCK,
                 graph);
}

double bench_cusparse_best(const bench_csr *csr, const double *means, const char **way) {
  const struct {
    const char *name;
    bool by_rows;
    cusparseSpMMAlg_t algorithm; // The default stands for SpMV.
  } ways[] = {
      {"SpMM, rows, algorithm 1", true, CUSPARSE_SPMM_CSR_ALG1},
      {"SpMM, rows, algorithm 2", true, CUSPARSE_SPMM_CSR_ALG2},
      {"SpMM, columns, algorithm 1", false, CUSPARSE_SPMM_CSR_ALG1},
      {"SpMM, columns, algorithm 2", false, CUSPARSE_SPMM_CSR_ALG2},
      {"three SpMVs", false, CUSPARSE_SPMM_ALG_DEFAULT},
  };
  double best = INFINITY;
  for (const auto &candidate : ways) {
    const product operands(*csr, candidate.by_rows);
    const double ms = candidate.algorithm == CUSPARSE_SPMM_ALG_DEFAULT
                          ? operands.time_three_spmvs()
                          : operands.time_spmm(candidate.algorithm);
    operands.check(means);
    if (ms < best) {
      best = ms;
      *way = candidate.name;
    }
  }
  return best;
}

void bench_thread_per_vertex_compaction(const void *compaction) {
  const auto &c = *static_cast<const bench_compaction *>(compaction);
  if (c.scans)
    mp_cuda_scan_rows(c.counts, c.verts, c.scratch);
  mp_cuda_launch("moving vertices", move_vertices_kernel, mp_cuda_blocks(c.verts), MP_BLOCK, c);
  mp_cuda_launch("rewriting corners", rewrite_corners_kernel, mp_cuda_blocks(c.corners), MP_BLOCK,
                 c);
}
