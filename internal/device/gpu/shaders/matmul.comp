// The product for many rows. A work-group takes a tile of the output, through shared memory, a block of depth at a time.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"
#include "product.glsl"

// A thread takes ROWS × COLUMNS, and ACROSS threads lie side by side.
const uint COLUMNS = 4, ACROSS = 16;
const uint TILE_ROWS = GROUP / ACROSS * ROWS, TILE_COLUMNS = ACROSS * COLUMNS;

// Neighbouring threads read neighbouring quads of both, or the same one, so that they wait for no bank.
shared vec4 tileInputs[TILE_ROWS][BLOCK_QUADS + 1];
shared vec4 tileWeights[BLOCK_QUADS][COLUMNS][ACROSS];

void stage(uint top, uint left, uint block) {
	for (uint i = THREAD; i < min(TILE_ROWS, rows - top) * BLOCK_QUADS; i += GROUP) {
		tileInputs[i / BLOCK_QUADS][i % BLOCK_QUADS] = inputQuad(top + i / BLOCK_QUADS, block * BLOCK_QUADS + i % BLOCK_QUADS);
	}
	if (THREAD < min(TILE_COLUMNS, columns - left)) {
		vec4 w[BLOCK_QUADS];
		decode(left + THREAD, block, w);
		[[unroll]] for (uint q = 0; q < BLOCK_QUADS; q++) tileWeights[q][THREAD % COLUMNS][THREAD / COLUMNS] = w[q];
	}
}

// multiply also sums what was never staged, beyond the edges, which finish drops.
void multiply(inout vec4 sums[ROWS], uint firstRow) {
	for (uint q = 0; q < BLOCK_QUADS; q++) {
		vec4 w[COLUMNS];
		[[unroll]] for (uint c = 0; c < COLUMNS; c++) w[c] = tileWeights[q][c][THREAD % ACROSS];
		[[unroll]] for (uint r = 0; r < ROWS; r++) {
			vec4 x = tileInputs[firstRow + r][q];
			[[unroll]] for (uint c = 0; c < COLUMNS; c++) sums[r][c] = multiplyAdd(x, w[c], sums[r][c]);
		}
	}
}

void main() {
	uint top = gl_WorkGroupID.x * TILE_ROWS, left = firstColumn + gl_WorkGroupID.y * TILE_COLUMNS;
	uint firstRow = THREAD / ACROSS * ROWS, ownColumn = left + THREAD % ACROSS * COLUMNS;
	precise vec4 totals[ROWS];
	[[unroll]] for (uint r = 0; r < ROWS; r++) totals[r] = vec4(0);
	for (uint slice = 0; slice < min(SLICES, blocks); slice++) {
		vec4 sums[ROWS];
		[[unroll]] for (uint r = 0; r < ROWS; r++) sums[r] = vec4(0);
		for (uint block = slice; block < blocks; block += SLICES) {
			stage(top, left, block);
			barrier();
			if (top + firstRow < rows) multiply(sums, firstRow);
			barrier();
		}
		[[unroll]] for (uint r = 0; r < ROWS; r++) totals[r] += sums[r];
	}

	// Each turn moves the totals up a row. An index would put them in memory, and unrolling repeat the activation.
	for (uint row = top + firstRow; row < min(top + firstRow + ROWS, rows); row++) {
		[[unroll]] for (uint c = 0; c < COLUMNS; c += COLUMNS_PER_OUTPUT) finish(row, ownColumn + c, totals[0][c], totals[0][c | 1]);
		[[unroll]] for (uint r = 1; r < ROWS; r++) totals[r - 1] = totals[r];
	}
}
