package tokenizer

// mergeQueue is a binary heap that yields the lowest rank first, and of equal ranks the leftmost position.
// container/heap would allocate for each entry.
type mergeQueue []uint64

func (q *mergeQueue) push(rank, position int32) {
	entry := pairKey(rank, position)
	heap := *q
	heap = append(heap, entry)
	at := len(heap) - 1
	for ; at > 0 && heap[(at-1)/2] > entry; at = (at - 1) / 2 {
		heap[at] = heap[(at-1)/2]
	}
	heap[at] = entry
	*q = heap
}

func (q *mergeQueue) pop() (rank, position int32) {
	heap := *q
	size := len(heap) - 1
	first, last := heap[0], heap[size]
	at := 0
	for child := 1; child < size; child = 2*at + 1 {
		if child+1 < size && heap[child+1] < heap[child] {
			child++
		}
		if last <= heap[child] {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = last
	*q = heap[:size]
	return int32(first >> 32), int32(first)
}
