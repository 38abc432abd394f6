package await_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inorder/terraform-provider-inorder/internal/await"
)

var errRefused = errors.New("refused")

// answers gives errs in turn, then nil, and records when it was asked.
func answers(errs ...error) (try func() error, asked *[]time.Time) {
	asked = new([]time.Time)
	return func() error {
		*asked = append(*asked, time.Now())
		if len(*asked) <= len(errs) {
			return errs[len(*asked)-1]
		}
		return nil
	}, asked
}

func TestRetryStopsOnlyAtAFinalError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		try, asked := answers(await.Busy(errors.New("busy"), 0), await.Fault(errors.New("lost"), 0), errRefused)
		if err := await.Retry(t.Context(), "x", try); !errors.Is(err, errRefused) || len(*asked) != 3 {
			t.Fatalf("got %v after %d tries", err, len(*asked))
		}
	})
}

func TestRetryAfterIsHonouredHoweverLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		try, asked := answers(await.Busy(errRefused, time.Hour))
		if err := await.Retry(t.Context(), "x", try); err != nil {
			t.Fatal(err)
		}
		if gap := (*asked)[1].Sub((*asked)[0]); gap < time.Hour || gap > time.Hour+time.Second {
			t.Fatalf("waited %v", gap)
		}
	})
}

func TestReadWaitsOutBusyButReportsFaults(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		err := await.Read(t.Context(), "x", func() error {
			tries++
			if tries <= 30 {
				return await.Busy(errRefused, 0)
			}
			return await.Fault(errRefused, 0)
		})
		if !await.IsFault(err) || tries != 35 {
			t.Fatalf("got %v after %d tries", err, tries)
		}
	})
}

func TestReadReportsAnOutageWithoutDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		try, asked := answers(slices.Repeat([]error{await.Down(errRefused, 0)}, 9)...)
		if err := await.Read(t.Context(), "x", try); !await.IsTransient(err) || await.IsFault(err) || len(*asked) != 5 {
			t.Fatalf("got %v after %d tries", err, len(*asked))
		}
	})
}

func TestPollHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		try, asked := answers(await.Busy(errRefused, time.Hour))
		err := await.Poll(t.Context(), "x", func() (bool, error) { return true, try() })
		if err != nil || (*asked)[1].Sub((*asked)[0]) != time.Hour {
			t.Fatal(err, *asked)
		}
	})
}

func TestTimeoutNamesTheWaitAndTheLastAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		tries := 0
		err := await.Retry(ctx, "the NSG", func() error {
			tries++
			if tries == 1 {
				return await.Busy(errRefused, 0)
			}
			return await.Sleep(ctx, "a read", time.Hour)
		})
		if want := "timed out waiting for the NSG (last answer: refused)"; err == nil || err.Error() != want ||
			!errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want %s", err, want)
		}
	})
}

func TestPollIsPromptAndBacksOff(t *testing.T) {
	for _, length := range []time.Duration{time.Second, time.Minute, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var last time.Time
			var gap time.Duration
			err := await.Poll(t.Context(), "x", func() (bool, error) {
				gap, last = time.Since(last), time.Now()
				return time.Since(start) >= length, nil
			})
			if late := time.Since(start) - length; err != nil || late > length/10 {
				t.Errorf("an operation of %v was seen %v late: %v", length, late, err)
			}
			if length == time.Hour && (gap < 10*time.Second || gap > 15*time.Second) {
				t.Errorf("after an hour, polls are %v apart", gap)
			}
		})
	}
}
