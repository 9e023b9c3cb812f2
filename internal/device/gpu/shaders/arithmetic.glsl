// What the maths table takes for granted, and Vulkan does not promise: its fma may round twice, its division and square
// root may be several ULPs out, and its comparisons may ignore NaN.

const float LARGEST = 3.40282347e38;

bool isNaN(float x) { return (floatBitsToUint(x) & 0x7fffffffu) > 0x7f800000u; }

// topHalf keeps 12 bits, so that the product of two such halves is exact.
float topHalf(float x) { return uintBitsToFloat(floatBitsToUint(x) & 0xfffff000u); }

// exactFMA is a*b + c, with the product's rounding error added back.
float exactFMA(float a, float b, float c) {
	precise float aTop = topHalf(a), aRest = a - aTop, bTop = topHalf(b), bRest = b - bTop;
	precise float product = a * b;
	precise float lost = aTop * bTop - product + aTop * bRest + aRest * bTop + aRest * bRest;
	// Near the subnormal numbers, which a device may flush to 0, some of those terms would be missing.
	precise float sum = product + c + (min(min(abs(a), abs(b)), abs(product)) < 1e-23 ? 0 : lost);
	return sum;
}

// corrected leaves an estimate as it is where an infinity has made nonsense of the correction.
float corrected(float estimate, float correction) {
	precise float sum = estimate + correction;
	return !isNaN(correction) && abs(correction) < abs(estimate) ? sum : estimate;
}

float quotient(float a, float b) {
	precise float estimate = a / b;
	return corrected(estimate, exactFMA(-estimate, b, a) / b);
}

float squareRoot(float x) {
	precise float estimate = sqrt(x);
	return corrected(estimate, exactFMA(-estimate, estimate, x) / (2 * estimate));
}
