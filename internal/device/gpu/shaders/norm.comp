// Normalises rows. A work-group takes a piece of a row: all of it, or a head.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "fold.glsl"

layout(constant_id = 1) const bool CENTRED = false;
// Without weights, a row gets a length of 1.
layout(constant_id = 2) const bool WEIGHTED = true;
layout(constant_id = 3) const bool BIASED = false;

layout(LAYER) readonly buffer Layer { float weightsThenBiases[]; };
layout(push_constant) uniform Arguments { OPERANDS; uint size; float epsilon; };

void main() {
	uint start = gl_WorkGroupID.x * size;
	EACH_ROW(row) {
		float mean = 0;
		if (CENTRED) {
			for (uint i = THREAD; i < size; i += GROUP) mean += IN(row, start + i);
			mean = quotient(groupSum(mean), size);
		}
		float squares = 0;
		for (uint i = THREAD; i < size; i += GROUP) squares += SumSquares(IN(row, start + i), mean);
		squares = groupSum(squares);
		float scale = Rsqrt(WEIGHTED ? quotient(squares, size) + epsilon : max(squares, 1e-24));

		for (uint i = THREAD; i < size; i += GROUP) {
			float normal = Normalize(IN(row, start + i), WEIGHTED ? weightsThenBiases[i] : 1, mean, scale);
			OUT(row, start + i) = BIASED ? Add(normal, weightsThenBiases[size + i]) : normal;
		}
	}
}
