package plan

import "slices"

// idealGap is the distance between allocated priorities where there is room.
const idealGap = 10

// spread turns a solution, which packs new and moved seats tightly, into one of the same cost
// with gaps for later inserts. Pinned and unmoved seats are anchors; each run of seats between
// two anchors is spread on its own.
func (l *lane) spread(solution []int) []int {
	anchored := func(i int) bool { return l.seats[i].pin != 0 || l.seats[i].existing == solution[i] }
	for start := 0; start < len(solution); start++ {
		if anchored(start) {
			continue
		}
		end := start
		for end < len(solution) && !anchored(end) {
			end++
		}
		room := l.bounds
		if start > 0 {
			room.Min = solution[start-1] + 1
		}
		if end < len(solution) {
			room.Max = solution[end] - 1
		}
		l.spreadRun(solution, start, end, room)
		start = end
	}
	return solution
}

func (l *lane) spreadRun(solution []int, start, end int, room Range) {
	// Narrow each window from above, so that whatever a seat takes leaves room for the rest.
	windows := make([]Range, end-start)
	limit := room.Max
	for i := range slices.Backward(windows) {
		windows[i] = l.window(l.seats[start+i], solution[start+i])
		windows[i].Max = l.freeFrom(min(windows[i].Max, limit), -1)
		limit = windows[i].Max - 1
	}

	// A run stays beside its neighbour in the order if it fits there. With ours at 100 and another
	// owner's Deny at 105, an appended rule gets 102 and works, where 110 would be dead.
	previous, ceiling := room.Min-1, room.Max
	// A new set, and a lane without anchors, start on the first number of the range.
	isNew := !slices.ContainsFunc(l.seats, func(s seat) bool { return s.existing != 0 })
	fromBottom := start == 0 && (isNew || end == len(solution))
	switch {
	case start > 0:
		if beside := l.stretch(previous); beside.Max-previous >= len(windows) {
			ceiling = min(ceiling, beside.Max)
		}
	case !fromBottom:
		anchor := solution[end]
		previous = max(previous, anchor-idealGap*(len(windows)+1))
		if beside := l.stretch(anchor); anchor-beside.Min >= len(windows) {
			previous = max(previous, beside.Min-1)
		}
	}

	for i, window := range windows {
		previous = max(previous, window.Min-1)
		gap := idealGap
		if previous < ceiling {
			gap = min(gap, (ceiling+1-previous)/(len(windows)-i+1))
		}
		for j, later := range windows[i:] {
			gap = min(gap, (later.Max+1-previous)/(j+2))
		}
		if fromBottom && previous < l.bounds.Min {
			gap = 1
		}
		previous = l.freeFrom(min(previous+max(gap, 1), window.Max), 1)
		solution[start+i] = previous
	}
}
