//go:build browsers

package report_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/report"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
	"github.com/kindred/kindred/internal/words"
)

// tab is a page in headless Chromium.
type tab struct {
	*testing.T
	ctx context.Context
}

// patience is how long a browser may take before it counts as stalled.
const patience = 3 * time.Minute

func addressOf(t *testing.T, page string) string {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	return "file://" + filepath.ToSlash(path)
}

func open(t *testing.T, page string) tab {
	mattest.Need(t, "chromium", "--version")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"),
		chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	browser, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(browser)
	ctx, giveUp := context.WithTimeout(ctx, patience)
	t.Cleanup(func() { giveUp(); closeTab(); stop() })
	opened := tab{t, ctx}
	opened.do(chromedp.EmulateViewport(1200, 900), chromedp.Navigate(addressOf(t, page)))
	return opened
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func (t tab) emulate(media, scheme string) {
	t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	mattest.Must(chromedp.Call(t.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Media: media, Features: features}))
}

// expect waits for the page to settle, and compares an expression's value.
func (t tab) expect(what, expression, want string) {
	t.Helper()
	const settled = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
	got, err := chromedp.Run(t.ctx,
		chromedp.Evaluate[string](settled+".then(async () => String("+expression+"))", chromedp.EvalAwaitPromise))
	if err != nil || got != want {
		t.Errorf("%s: got %q and %v, want %q", what, got, err, want)
	}
}

// keep saves a picture, which go test keeps if it is given -artifacts.
func (t tab) keep(name string, picture chromedp.Action[[]byte]) {
	err := os.WriteFile(filepath.Join(t.ArtifactDir(), name), mattest.Must(chromedp.Run(t.ctx, picture)), 0o666)
	if err != nil {
		t.Fatal(err)
	}
}

// shown selects the elements that can be seen.
func shown(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())", selector)
}

func (t tab) expectLegible(width int, paper string) {
	t.Helper()
	t.expect("the paper", "getComputedStyle(document.body).backgroundColor", paper)
	t.expect("what runs off the page", fmt.Sprintf("%s.filter(e => e.getBoundingClientRect().right > %d).length",
		shown("p, li, h3, figure, canvas, .scroll"), width), "0")
	t.expect("small print", shown("p, li, td, th, .axis, .key span, figcaption")+".filter(e => "+
		"parseFloat(getComputedStyle(e).fontSize) < 11).length", "0")
	t.expect("axes with no name or unit",
		shown(".axis")+`.filter(e => !/\(|\[|units|damping/.test(e.textContent)).map(e => e.textContent)`, "")
	t.expect("charts that are blank", shown("figure")+`.filter(figure => {
		const canvas = figure.querySelector("canvas");
		if (!canvas || canvas.clientWidth < 280) return true;
		const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
		return !pixels.some((red, i) => i % 4 == 0 && Math.abs(red - pixels[i + 2]) > 60);
	}).map(figure => figure.innerText)`, "")
}

func TestThePageInABrowser(t *testing.T) {
	const light, dark = "rgb(255, 255, 255)", "rgb(20, 24, 30)"
	later := simulated(heaters, 1, 300)
	later[3].Inputs = linalg.From(later[3].Inputs).Scale(-2).Dense()
	page, _ := render(t, tuned(), report.Settings{Logs: later})
	tab := open(t, page)
	tab.expect("the charts", shown("canvas")+".length > 12", "true")
	tab.expectLegible(1200, light)
	tab.keep("desktop.png", chromedp.FullScreenshot(100))

	firstListed := `document.querySelector("#fleet td").textContent`
	tab.expect("the worst plant", firstListed, later[3].Plant)
	tab.do(chromedp.Click("#fleet th button"))
	tab.expect("the first by name", firstListed, later[0].Plant)
	expectShown := func(how, plant string) {
		t.Helper()
		tab.expect("the plant after "+how, "[document.getElementById('choice').value, ..."+shown(".name")+
			".map(e => e.firstChild.textContent.trim())]",
			strings.Join(slices.Repeat([]string{plant}, 4), ","))
	}
	linkTo := func(plant string) string { return fmt.Sprintf(`.ranking a[href="#plant=%s"]`, plant) }
	tab.do(chromedp.Click(linkTo(later[1].Plant)))
	expectShown("a click", later[1].Plant)
	tab.do(chromedp.Click(`nav a[href="#fleet"]`), chromedp.Reload())
	expectShown("a reload", later[1].Plant)
	tab.do(chromedp.Click(linkTo(later[2].Plant)))
	tab.expect("Back", "await new Promise(done => { addEventListener('hashchange', () => done('back')); history.back() })",
		"back")
	expectShown("Back", later[1].Plant)
	tab.expect("a chart in view", "void "+shown("#plant .u-over")+"[0].scrollIntoView({block: 'center'})", "undefined")
	tab.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, 600, 450))
	tab.expect("the values under the pointer", shown("output")+".some(e => /measured \\d/.test(e.textContent))", "true")
	tab.do(chromedp.Click(linkTo(later[0].Plant)))

	tab.do(chromedp.EmulateViewport(360, 740))
	tab.emulate("", "dark")
	tab.expectLegible(360, dark)
	tab.expect("the ranking on a phone", `document.querySelector(".ranking").getBoundingClientRect().right <= 360`, "true")
	tab.keep("phone.png", chromedp.FullScreenshot(100))

	tab.do(chromedp.EmulateViewport(700, 1000))
	tab.emulate("print", "dark")
	tab.expectLegible(700, light)
	tab.expect("tables that are cut off", shown("table")+".filter(e => e.getBoundingClientRect().right > 681).length", "0")
}

func TestNamesStayTextInABrowser(t *testing.T) {
	const name = `</script><img src=x onerror="document.title=1">&'` + "\x1b"
	logs := simulated(datasets.Simulation{Plants: 3}, 0, 100)
	logs[0].Plant = name
	page, _ := render(t, fitted(t, logs, fleet.Settings{States: []string{name, "b", "c", "d"}}),
		report.Settings{Plant: name, Logs: logs})
	tab := open(t, page)
	tab.expect("elements that a name made", `document.querySelectorAll("img, link, iframe").length`, "0")
	tab.expect("the name", shown(".name")+"[1].textContent", words.Printable(name))
	tab.expectLegible(1200, "rgb(255, 255, 255)")
}

// examplePages has one for each of the shipped fleets, with the loop of one of its plants.
func examplePages(t *testing.T) map[string]string {
	logs := func(folder string) datasets.Files {
		return datasets.Files{Paths: []string{"../../../examples/" + folder}}
	}
	servo := []string{"current_A", "*_rad*"}
	heaters := mattest.Must(fleet.Fit(t.Context(), logs("heaters"),
		fleet.Settings{Outputs: []string{"temp_C"}, Inputs: []string{"power_pct"}}))
	servos := mattest.Must(fleet.Fit(t.Context(), logs("runs"),
		fleet.Settings{States: servo, Inputs: []string{"voltage_V", "brake_Nm"}}))
	arm := &fleet.Equations{Text: string(mattest.Must(os.ReadFile("../../../examples/equations/arm.toml")))}
	pages := map[string]string{}
	for folder, model := range map[string]*fleet.Model{
		"heaters/service": mattest.Must(fleet.PID(heaters, fleet.PIDSettings{Plant: "heater-06"})).Model,
		"runs":            mattest.Must(fleet.LQR(servos, fleet.LQRSettings{Plant: servos.Plants[0].Name})).Model,
		"demos": mattest.Must(fleet.Fit(t.Context(), logs("demos"),
			fleet.Settings{Kind: datasets.Imitation, States: servo, Inputs: []string{"voltage_V"}})),
		"arms": mattest.Must(fleet.Fit(t.Context(), logs("arms"),
			fleet.Settings{Outputs: []string{"angle"}, Inputs: []string{"volts"}, Equations: arm})),
	} {
		pages[folder], _ = render(t, model, report.Settings{Logs: logs(folder)})
	}
	return pages
}

func TestEveryChartOfTheExamplesZooms(t *testing.T) {
	mattest.Need(t, "chromium", "--version")
	tour, pages := "await "+string(mattest.Must(os.ReadFile("testdata/tour.js"))), examplePages(t)
	for name, page := range pages {
		t.Run(name, func(t *testing.T) { open(t, page).expect("the tour", tour, "done") })
	}
	t.Run("Firefox", func(t *testing.T) {
		if got := inFirefox(t, addressOf(t, pages["heaters/service"]), strings.TrimPrefix(tour, "await ")); got != "done" {
			t.Errorf("the tour: %s", got)
		}
	})
}

func TestAPrintedTableKeepsItsNamesAndHeadings(t *testing.T) {
	mattest.Need(t, "pdftotext", "-v")
	logs := simulated(datasets.Simulation{Plants: 40}, 0, 60)
	for i := range logs {
		logs[i].Plant = fmt.Sprintf("drivetrain%02d", i)
	}
	page, _ := render(t, fitted(t, logs, fleet.Settings{Lags: 1}), report.Settings{Logs: logs})
	tab := open(t, page)
	printed := mattest.Must(chromedp.Run(tab.ctx, chromedp.PrintToPDF()))
	tab.keep("printed.pdf", chromedp.PrintToPDF())
	reader := exec.Command("pdftotext", "-layout", "-", "-")
	reader.Stdin = bytes.NewReader(printed)
	text := string(mattest.Must(reader.Output()))
	for _, log := range logs {
		if !regexp.MustCompile(`(?m)^\W*` + log.Plant + `\b`).MatchString(text) {
			t.Errorf("%s is broken or missing", log.Plant)
		}
	}
	for number, sheet := range strings.Split(text, "\f") {
		if first := regexp.MustCompile(`drivetrain\d\d .*\d`).FindStringIndex(sheet); number > 0 && first != nil &&
			!regexp.MustCompile(`(?m)^\W*plant\b|like\?`).MatchString(sheet[:first[0]]) &&
			strings.Count(sheet, "drivetrain") > 5 {
			t.Errorf("page %d has rows with no headings:\n%.600s", number+1, sheet)
		}
	}
}
