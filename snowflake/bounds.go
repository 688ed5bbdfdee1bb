package snowflake

// Bounds returns the lowest and the highest ID that any worker can make, in any shard, from fromMs up to, but not
// including, untilMs. An ID shows only its tick, so the bounds cover the whole of each tick that the span touches. The
// bool is false if no part of the span lies within the generator's lifetime.
func (g Generator) Bounds(fromMs, untilMs int64) (lowest, highest int64, ok bool) {
	fromMs, untilMs = max(fromMs, g.EpochMs), min(untilMs, g.EndMs())
	if fromMs >= untilMs {
		return 0, 0, false
	}
	firstTick, lastTick := (fromMs-g.EpochMs)/g.UnitMs, (untilMs-1-g.EpochMs)/g.UnitMs
	return firstTick << g.timeShift(), lastTick<<g.timeShift() | (1<<g.timeShift() - 1), true
}
