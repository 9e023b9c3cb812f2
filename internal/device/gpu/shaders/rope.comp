// Turns every head in place. A thread takes a pair.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(constant_id = 1) const uint DIM = 2;
layout(constant_id = 2) const uint PAIRS = 1;

// For each row, its pairs' cosines and then their sines.
layout(LAYER) readonly buffer Layer { float angles[]; };
layout(push_constant) uniform Arguments { OPERANDS; };

void main() {
	uint pair = gl_GlobalInvocationID.x % PAIRS, col = gl_GlobalInvocationID.x / PAIRS * DIM + pair;
	if (col >= cols) return;
	EACH_ROW(row) {
		uint at = 2 * PAIRS * row + pair;
		Rotate(OUT(row, col), OUT(row, col + PAIRS), angles[at], angles[at + PAIRS]);
	}
}
