// The probes of a device's limits: multiply-adds in registers, or reading memory.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(constant_id = 1) const bool READS = false;
// Each round takes so many quads: a multiply-add on each, or a read.
layout(constant_id = 2) const uint QUADS = 8;

layout(push_constant) uniform Arguments { OPERANDS; uint rounds; float factor; };

void main() {
	vec4 sums[QUADS];
	[[unroll]] for (uint q = 0; q < QUADS; q++) sums[q] = vec4(0, 1, 2, 3) + 4 * q + THREAD;
	for (uint turn = 0; turn < rounds; turn++) {
		[[unroll]] for (uint q = 0; q < QUADS; q++) {
			if (READS) sums[q] += inputQuads[((gl_WorkGroupID.x * rounds + turn) * QUADS + q) * GROUP + THREAD];
			else sums[q] = fma(sums[q], vec4(factor), vec4(factor));
		}
	}
	[[unroll]] for (uint q = 1; q < QUADS; q++) sums[0] += sums[q];
	if (dot(sums[0], vec4(1)) < 0) OUT(0, 0) = 1; // it never is, but the compiler must do the work to know
}
