// Sets each row to the weights of its token, if these columns have it. A thread takes a block.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "weights.glsl"

void main() {
	uint block = gl_GlobalInvocationID.x;
	EACH_ROW(row) {
		uint column = list[row] - firstToken;
		if (column >= columns || block >= blocks) continue;
		vec4 w[BLOCK_QUADS];
		decode(column, block, w);
		[[unroll]] for (uint i = 0; i < BLOCK; i++) {
			if (block * BLOCK + i < cols) OUT(row, block * BLOCK + i) = w[i / 4][i % 4];
		}
	}
}
