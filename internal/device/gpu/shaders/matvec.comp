// The product for a few rows. A work-group takes a panel, and a thread one slice of one of its columns.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "product.glsl"

shared float sliceSums[ROWS][GROUP];

float total(uint row, uint inPanel) {
	precise float sum = 0;
	for (uint slice = 0; slice < SLICES; slice++) sum += sliceSums[row][slice * PANEL + inPanel];
	return sum;
}

void main() {
	uint top = gl_WorkGroupID.x * ROWS, inPanel = THREAD % PANEL, column = firstColumn + gl_WorkGroupID.y * PANEL + inPanel;
	float sums[ROWS];
	[[unroll]] for (uint r = 0; r < ROWS; r++) sums[r] = 0;
	for (uint block = THREAD / PANEL; block < blocks; block += SLICES) {
		vec4 w[BLOCK_QUADS];
		decode(column, block, w);
		[[unroll]] for (uint q = 0; q < BLOCK_QUADS; q++) {
			[[unroll]] for (uint r = 0; r < ROWS; r++) sums[r] = multiplyAdd(inputQuad(top + r, block * BLOCK_QUADS + q), w[q], sums[r]);
		}
	}
	[[unroll]] for (uint r = 0; r < ROWS; r++) sliceSums[r][THREAD] = sums[r];
	barrier();

	uint row = THREAD / PANEL;
	if (row < ROWS && inPanel % COLUMNS_PER_OUTPUT == 0) {
		finish(top + row, column, total(row, inPanel), GATED ? total(row, inPanel + 1) : 0);
	}
}
