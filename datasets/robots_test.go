package datasets_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/mattest"
)

func packed[T uint8 | uint16 | uint32 | uint64 | float32 | float64](values ...T) string {
	return string(mattest.Must(binary.Append(nil, binary.LittleEndian, values)))
}

// wpiLog holds the sample twice, as two tests with a pause before each, unless its input is on time: then just once,
// with no pause.
func wpiLog(late float64) string {
	record := func(entry uint8, seconds float64, payload string) string {
		const oneTwoAndEightBytes = 0b0111_0100
		return packed(oneTwoAndEightBytes, entry) + packed(uint16(len(payload))) + packed(uint64(seconds*1e6)) + payload
	}
	log := "WPILOG" + packed[uint16](0x100) + packed[uint32](2) + "hi"
	for i, texts := range [][]string{
		{"/arm/speed", "double[]", `{"unit": "rpm"}`}, {"/arm/volts", "float", "Volt"},
		{"sysid-test-state-arm", "string", ""}, {"pose", "struct:Pose", ""},
	} {
		start := "\x00" + packed(uint32(i+1))
		for _, text := range texts {
			start += packed(uint32(len(text))) + text
		}
		log += record(0, 0, start)
	}
	for i, test := range []string{"forward", "reverse"} {
		start := 20 * float64(i+1)
		if late > 0 {
			log += record(3, start-2, "none") + record(1, start-1, packed(99.0)) + record(2, start-1, packed[float32](99))
		} else if i > 0 {
			break
		}
		log += record(3, start, test) + rowsOf(func(k int, t, x, u float64) string {
			if _, _, before := sample(k - 1); late > 0 && u == before && k > 0 {
				return record(1, start+t+late, packed(x))
			}
			return record(2, start+t, packed(float32(u))) + record(4, start+t, "raw") + record(1, start+t+late, packed(x))
		})
	}
	return log
}

func ulogMessage(kind byte, payload string) string {
	return packed(uint16(len(payload))) + string(kind) + payload
}

// ulog holds the sample, with some more bytes before some of its rows. Its inputs all come after its states.
func ulog(before map[int]string) string {
	stamp := func(t float64) string { return packed(uint64((t + 5) * 1e6)) }
	return "ULog\x01\x12\x35\x01" + stamp(0) + ulogMessage('B', strings.Repeat("\x00", 40)) +
		ulogMessage('F', "wheel:uint8_t id;uint8_t[3] _padding0;float speed;") +
		ulogMessage('F', "motion:uint64_t timestamp;char[2] tag;wheel[1] wheels;uint8_t[2] _padding0;") +
		ulogMessage('F', "drive:uint64_t timestamp;double volts;") + ulogMessage('I', "\x08char[1] ab") +
		ulogMessage('A', "\x00\x00\x00motion") + ulogMessage('A', "\x01\x07\x00drive") +
		rowsOf(func(k int, t, x, _ float64) string {
			return before[k] + ulogMessage('D', "\x00\x00"+stamp(t)+"ab\x01\x00\x00\x00"+packed(float32(x)))
		}) +
		rowsOf(func(_ int, t, _, u float64) string { return ulogMessage('D', "\x07\x00"+stamp(t)+packed(u)) })
}

func TestARobotsTestsAreItsRuns(t *testing.T) {
	files{"a.wpilog": wpiLog(1e-5)}.write(t)
	source := datasets.Files{Paths: []string{"a.wpilog"}, RunColumn: "sysid-test-state-arm"}
	if _, reading, _ := read(t.Context(), source, speedAndVolts); !strings.Contains(fmt.Sprint(reading.Warnings),
		"[Files.Resample] 0.25") {
		t.Errorf("the warnings are %q", reading.Warnings)
	}
	source.Resample = 0.25
	pairs, reading, err := read(t.Context(), source, speedAndVolts)
	if err != nil || reading.Runs != 2 || len(pairs) != 2*(sampleRows-1) || strings.Contains(fmt.Sprint(pairs), "[99") ||
		reading.Units["/arm/speed[0]"] != "rpm" || reading.Units["/arm/volts"] != "Volt" {
		t.Errorf("got %d pairs, %+v and %v", len(pairs), reading, err)
	}
}

func TestALogThatIsCutOffGivesItsWholeRecords(t *testing.T) {
	robot, drone := wpiLog(0), ulog(nil)
	for path, content := range map[string]string{
		"cut/a.wpilog": robot + robot[len(robot)-20:][:15], "zeros/a.wpilog": robot + strings.Repeat("\x00", 99),
		"cut/a.ulg": drone + drone[len(drone)-21:][:9], "zeros/a.ulg": drone + strings.Repeat("\x00", 99),
	} {
		files{path: content}.write(t)
		reading := expectSample(t, path, paths(path), speedAndVolts)
		if !strings.Contains(fmt.Sprint(reading.Warnings), "cut off") {
			t.Errorf("%s: the warnings are %q", path, reading.Warnings)
		}
	}
}

func TestLostMessagesSplitAFlight(t *testing.T) {
	const sync = "\x2f\x73\x13\x20\x25\x0c\xbb\x12"
	files{
		"a.ulg": ulog(map[int]string{10: ulogMessage('O', "\x20\x00"), 30: "\x01\x00\xff damage" + ulogMessage('S', sync)}),
	}.write(t)
	layout := datasets.Layout{Columns: datasets.Columns{States: []string{"motion.wheels[0].speed"}}}
	_, reading, err := read(t.Context(), paths("a.ulg"), layout)
	if err != nil || reading.Gaps != 2 || reading.Rows != sampleRows ||
		!strings.Contains(fmt.Sprint(reading.Warnings), "in 2 places") {
		t.Errorf("got %+v and %v", reading, err)
	}
}

func FuzzWPILog(f *testing.F) { fuzzFormat(f, ".wpilog", wpiLog(1e-5)[:600]) }

func FuzzULog(f *testing.F) { fuzzFormat(f, ".ulg", ulog(nil)[:600]) }
