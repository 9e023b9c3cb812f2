#!/usr/bin/env bash
# Times an empty parallel loop on a warm team: gcc's libgomp beside package parallel, in alternating rounds.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

gcc -O2 -fopenmp -x c -o "$work/libgomp" - <<'C'
#include <omp.h>
#include <stdio.h>

static double nanoseconds_a_loop(omp_sched_t schedule) {
  enum { loops = 500000 };
  int n = omp_get_max_threads();
  omp_set_schedule(schedule, 0);
  double start = omp_get_wtime();
  for (int loop = 0; loop < loops; loop++) {
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < n; i++) __asm__ volatile("");
  }
  return (omp_get_wtime() - start) / loops * 1e9;
}

int main(void) {
  nanoseconds_a_loop(omp_sched_static);
  printf("libgomp/static %.1f\n", nanoseconds_a_loop(omp_sched_static));
  printf("libgomp/dynamic %.1f\n", nanoseconds_a_loop(omp_sched_dynamic));
  printf("libgomp/guided %.1f\n", nanoseconds_a_loop(omp_sched_guided));
}
C
go test -c -o "$work/parallel" ./parallel

for _ in 1 2 3 4 5; do
  "$work/libgomp"
  "$work/parallel" -test.run '^$' -test.bench Empty -test.benchtime 300ms | awk '/ns\/op/ { print $1, $3 }'
done | sort -k1,1 -k2,2n |
  awk '{ ns[NR % 5] = $2 } NR % 5 == 0 { printf "%-32s median %6.0f ns (%.0f to %.0f)\n", $1, ns[3], ns[1], ns[0] }'
