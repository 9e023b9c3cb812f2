// Takes rows through the balance and the Hadamard transform of q8 and q4, to meet their weights; or BACK, for weights that
// were looked up. A work-group takes a long block of a row, in pieces that are powers of two.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(constant_id = 1) const bool BACK = false;

layout(LAYER) readonly buffer Layer { float factors[]; };
// The depth is that of a row as the model has it. Transformed, it fills whole parts.
layout(push_constant) uniform Arguments { OPERANDS; uint depth; };

const uint PART = 32, LONG_BLOCK = 256;
// GAINS are the inverse roots of the pieces' sizes.
const float GAINS[] = {0.17677669529663687, 0.125, 0.08838834764831843, 0.0625};

shared float values[LONG_BLOCK];

void transformPiece(uint row, uint start, uint size) {
	for (uint i = THREAD; i < size; i += GROUP) {
		uint k = start + i;
		if (BACK) values[i] = IN(row, k);
		else values[i] = k < depth ? Mul(IN(row, k), factors[k]) : 0;
	}
	for (uint apart = 1; apart < size; apart *= 2) {
		barrier();
		for (uint pair = THREAD; pair < size / 2; pair += GROUP) {
			uint low = 2 * pair - (pair & (apart - 1)), high = low + apart;
			precise float sum = values[low] + values[high], difference = values[low] - values[high];
			values[low] = sum;
			values[high] = difference;
		}
	}
	barrier();
	for (uint i = THREAD; i < size && start + i < cols; i += GROUP) {
		float value = Mul(values[i], GAINS[findMSB(size / PART)]);
		OUT(row, start + i) = BACK ? Mul(value, factors[start + i]) : value;
	}
	barrier();
}

void main() {
	uint first = gl_WorkGroupID.x * LONG_BLOCK, end = min(first + LONG_BLOCK, (depth + PART - 1) / PART * PART);
	EACH_ROW(row) {
		for (uint start = first, size; start < end; start += size) {
			size = 1u << findMSB(end - start);
			transformPiece(row, start, size);
		}
	}
}
