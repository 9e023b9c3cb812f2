package ukernel

import "encoding/binary"

func cpuid(leaf uint32) (a, b, c, d uint32)

func identifyCPU() cpuModel {
	const makerLeaf, versionLeaf, cacheLeaf = 0, 1, 0x80000006
	_, b, c, d := cpuid(makerLeaf)
	name, _ := binary.Append(nil, binary.LittleEndian, []uint32{b, d, c})
	version, _, _, _ := cpuid(versionLeaf)
	_, _, cache, _ := cpuid(cacheLeaf)
	family := version>>8&0xf + version>>20&0xff // the base, and its extension
	return cpuModel{maker: string(name), family: int(family), cacheBytes: int(cache>>16) << 10}
}
