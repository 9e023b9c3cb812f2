package generate

import (
	"context"
	"slices"
	"time"
)

const (
	// MaxActive is the most texts in one pass.
	MaxActive = 32
	// shortBatchTokens bounds a pass that someone waits for a token from, so that another's long prompt does not stall it.
	shortBatchTokens = 96
	// draftRows bounds the rows of a pass that guesses may bring it to. Beyond that, rows are no longer nearly free.
	draftRows = 16
)

// activate picks the texts of the next pass: the first of each call, oldest call first, then the second of each, and so
// on, as far as there are places and the pool can hold them. A text that loses its place keeps its cache until the pool
// needs the room, and then computes it again, with the same bits.
func (l *Loop) activate() {
	clear(l.active)
	l.active = l.active[:0]
	room := l.Pool.Limit() - l.sequencesSize()
	for rank := range MaxActive {
		for _, c := range l.calls {
			if rank >= len(c.jobs) {
				continue
			}
			j := c.jobs[rank]
			size := l.Pool.Size(j.reach())
			j.active = len(l.active) == 0 || len(l.active) < MaxActive && size <= room
			if j.active {
				l.active = append(l.active, j)
				room -= size
			}
		}
	}
}

// gather fills the batch: first a token of each text that is being decoded, then prompts as far as there is room.
func (l *Loop) gather(ctx context.Context) {
	l.batch.reset()
	room, spare := MaxBatchTokens, draftRows-len(l.active)
	for _, j := range l.active {
		j.dealt, j.reading = 0, false
		if j.awaitsMask() {
			continue
		}
		if !j.isLong && l.isLong(len(j.tokens)) {
			j.forget()
			j.isLong = true
		}
		j.reading = j.cache == nil || j.uncomputed() > 1
		if !j.reading {
			draft := j.drafter.draft(j.tokens, min(l.roomToGuess(j), spare))
			l.include(ctx, j, 1, draft)
			room, spare = shortBatchTokens, spare-len(draft)
		}
	}
	l.deal(room)
	for _, j := range l.active {
		if j.dealt > 0 {
			l.include(ctx, j, j.dealt, nil)
		}
	}
}

// roomToGuess keeps a draft within the token limit, and a short text short.
func (l *Loop) roomToGuess(j *job) int {
	room := min(j.Speculate, j.MaxTokens-j.Steps-1)
	if !j.isLong && l.isLong(len(j.tokens)+room) {
		return l.ShortTexts - len(j.tokens)
	}
	return room
}

// deal shares a pass's room among the calls that have prompts to read, a token each in turn.
func (l *Loop) deal(room int) {
	hands := l.hands[:0] // for each call, the jobs that may take more
	for _, c := range l.calls {
		if slices.ContainsFunc(c.front(), (*job).wantsPrompt) {
			hands = append(hands, c.front())
		}
	}
	l.hands = hands
	defer clear(hands)

	for used, at := len(l.batch.tokens), 0; used < room && len(hands) > 0; {
		at %= len(hands)
		hand := hands[at]
		switch {
		case len(hand) == 0:
			hands = slices.Delete(hands, at, at+1)
		case !hand[0].wantsPrompt() || !l.start(hand[0]):
			hands[at] = hand[1:]
		default:
			hand[0].dealt++
			used++
			at++
			if len(hands) > 1 && !hand[0].wantsPrompt() {
				room = min(room, shortBatchTokens)
			}
		}
	}
}

// start gives a job its cache, unless it does better to wait a pass for a prefix.
func (l *Loop) start(j *job) (started bool) {
	if j.cache != nil {
		return true
	}
	if awaitsPrefix(j, l.active) {
		return false
	}
	j.cache = l.forkLongestPrefix(j)
	if j.started.IsZero() {
		j.started, j.Cached = time.Now(), j.cache.Len()
	}
	return true
}
