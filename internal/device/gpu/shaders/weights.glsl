// A linear layer's weights. format.go has their layout.

const uint BLOCK = 32, BLOCK_QUADS = BLOCK / 4, PANEL = 8;

layout(constant_id = 1) const uint BITS = 32;
layout(constant_id = 2) const bool BFLOAT = false;
layout(constant_id = 3) const uint FACTOR_WORDS = 0;
layout(constant_id = 4) const bool HAS_MINS = false;
layout(constant_id = 5) const bool TRANSFORMED = false;

// These are counted in pieces of 16 bytes.
const uint WEIGHT_PIECES = BITS * BLOCK / 128;
const uint BLOCK_PIECES = PANEL * WEIGHT_PIECES + PANEL * FACTOR_WORDS / 4;

layout(LAYER) readonly buffer Pieces { uvec4 pieces[]; };
layout(LAYER) readonly buffer Words { uint words[]; };

// The input's depth is in blocks. A product's work-groups start at firstColumn. For a look-up, the layer's first column
// is that of firstToken.
layout(push_constant) uniform Arguments { OPERANDS; uint blocks, columns, accumulates, firstColumn, firstToken; };

uint panelStart(uint column) { return column / PANEL * (blocks * BLOCK_PIECES + PANEL / 4); }

float bias(uint column) { return uintBitsToFloat(words[4 * (panelStart(column) + blocks * BLOCK_PIECES) + column % PANEL]); }

vec4 widen(uint low, uint high) {
	if (BFLOAT) return uintBitsToFloat(uvec4(low << 16, low & 0xffff0000u, high << 16, high & 0xffff0000u));
	return vec4(unpackHalf2x16(low), unpackHalf2x16(high));
}

// fields are four numbers of BITS each, from a bit on.
vec4 fields(uint word, uint first) {
	vec4 levels;
	[[unroll]] for (uint i = 0; i < 4; i++) {
		int at = int(first + i * BITS);
		levels[i] = HAS_MINS ? float(bitfieldExtract(word, at, int(BITS))) : float(bitfieldExtract(int(word), at, int(BITS)));
	}
	return levels;
}

// scaleLevels is quant.Group's formula. Each half of a block may have an integer scale and min of its own.
void scaleLevels(inout vec4 w[BLOCK_QUADS], uint at) {
	vec2 factors = TRANSFORMED ? vec2(uintBitsToFloat(words[at]), 0) : unpackHalf2x16(words[at]);
	vec4 integers = vec4(1);
	if (FACTOR_WORDS == 2) integers = vec4(ivec4(words[at + 1]) << ivec4(24, 16, 8, 0) >> 24);
	[[unroll]] for (uint q = 0; q < BLOCK_QUADS; q++) {
		precise vec4 scaled = w[q] * (factors.x * integers[q / 4]);
		if (HAS_MINS) scaled += factors.y * integers[2 + q / 4];
		w[q] = scaled;
	}
}

// decode gives a block of a column's weights in float32, whatever their format.
void decode(uint column, uint block, out vec4 w[BLOCK_QUADS]) {
	uint start = panelStart(column) + block * BLOCK_PIECES;
	[[unroll]] for (uint q = 0; q < BLOCK_QUADS; q++) {
		uint bit = 4 * q * BITS, word = bit / 32 % 4;
		uvec4 piece = pieces[start + bit / 128 * PANEL + column % PANEL];
		if (BITS == 32) w[q] = uintBitsToFloat(piece);
		else if (BITS == 16) w[q] = widen(piece[word], piece[word | 1]);
		else w[q] = fields(piece[word], bit % 32);
	}
	if (FACTOR_WORDS > 0) scaleLevels(w, 4 * (start + PANEL * WEIGHT_PIECES) + column % PANEL * FACTOR_WORDS);
}
