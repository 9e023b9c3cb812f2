// Every shader writes one matrix from another, with the help of a list from the host and of its layer's own data.
#extension GL_EXT_control_flow_attributes : require

#include "math.gen.glsl"

layout(local_size_x_id = 0) in;
#define GROUP gl_WorkGroupSize.x
#define THREAD gl_LocalInvocationID.x

layout(binding = 0) buffer Outputs { float outputs[]; };
layout(binding = 1) readonly buffer Inputs { float inputs[]; };
layout(binding = 1) readonly buffer InputQuads { vec4 inputQuads[]; };
layout(binding = 2) readonly buffer List { uint list[]; };
#define LAYER binding = 3

// Each shader's arguments start with these, which count floats. The rows and columns are the output's.
#define OPERANDS uint rows, cols, outStart, outStride, inStart, inStride
#define OUT(row, col) outputs[outStart + (row) * outStride + (col)]
#define IN_AT(row, col) (inStart + (row) * inStride + (col))
#define IN(row, col) inputs[IN_AT(row, col)]

// A dispatch may have fewer work-groups than rows.
#define EACH_ROW(row) for (uint row = gl_WorkGroupID.y; row < rows; row += gl_NumWorkGroups.y)

// multiplyAdd carries a chain on by four steps. Being precise, it has the same bits in every shader.
float multiplyAdd(vec4 x, vec4 y, float sum) {
	precise float chain = fma(x.w, y.w, fma(x.z, y.z, fma(x.y, y.y, fma(x.x, y.x, sum))));
	return chain;
}
