// Chooses the likeliest token of each row, with ties going to the lower id, or -1 if any logit is NaN or infinite.
// It is compiled twice: with BALLOT, and for devices without subgroups.
#version 450
#extension GL_GOOGLE_include_directive : require
#ifdef BALLOT
#extension GL_KHR_shader_subgroup_ballot : require
#endif
#include "common.glsl"
#include "fold.glsl"

layout(push_constant) uniform Arguments { OPERANDS; uint vocabulary; };

shared int choice;

#ifdef BALLOT
shared uint seated;

// seat numbers the threads so that a subgroup's are in the order of their lanes, which Vulkan leaves open.
uint seat() {
	if (THREAD == 0) seated = 0;
	barrier();
	uvec4 everyone = subgroupBallot(true);
	uint count = subgroupBallotBitCount(everyone), first = 0;
	if (subgroupElect()) first = atomicAdd(seated, count);
	return subgroupBroadcastFirst(first) + subgroupBallotExclusiveBitCount(everyone);
}

// speaks is true for the first lane of a subgroup that is in favour.
bool speaks(bool inFavour) {
	uint votesBefore = subgroupBallotExclusiveBitCount(subgroupBallot(inFavour));
	return inFavour && votesBefore == 0;
}
#else
uint seat() { return THREAD; }
bool speaks(bool inFavour) { return inFavour; }
#endif

void main() {
	uint row = gl_WorkGroupID.y, share = (vocabulary + GROUP - 1) / GROUP, first = seat() * share;
	uint favourite = first;
	float best = -LARGEST;
	bool broken = false;
	for (uint id = first; id < min(first + share, vocabulary); id++) {
		float logit = IN(row, id);
		broken = broken || Vote(logit, -LARGEST, LARGEST);
		if (logit > best) {
			best = logit;
			favourite = id;
		}
	}
	if (THREAD == 0) choice = int(vocabulary);
	float peak = groupMax(best);
	if (speaks(best == peak)) atomicMin(choice, int(favourite));
	if (speaks(broken)) atomicMin(choice, -1);
	barrier();
	if (THREAD == 0) OUT(row, 0) = choice;
}
