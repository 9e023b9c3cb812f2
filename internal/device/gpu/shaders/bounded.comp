// Runs one of the maths table's functions on each input, for the test of its bound.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(constant_id = 1) const uint PLACE = 0;

layout(push_constant) uniform Arguments { uint count; };

void main() {
	uint i = gl_GlobalInvocationID.x;
	if (i < count) outputs[i] = bounded(PLACE, inputs[i]);
}
