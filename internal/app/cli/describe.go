package cli

import (
	"context"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
)

func defineDescribe(flags *flagSet) action {
	given := flags.model()
	var settings fleet.DescribeSettings
	flags.StringVar(&settings.Plant, "plant", "", "the plant's `NAME`, if the model has several")
	flags.linearizeAt(&settings.Setpoint)
	return func(_ context.Context, out *console) error {
		model, err := given.load()
		if err != nil {
			return err
		}
		d, err := model.Describe(settings)
		if err != nil {
			return err
		}
		for _, doubt := range d.Doubts {
			out.warn("%s", doubt)
		}
		if out.json {
			return printJSON(out, d)
		}
		out.describeTraits(model, d)
		return nil
	}
}

func (c *console) describeTraits(model *fleet.Model, d *fleet.Description) {
	if len(d.Doubts) > 0 {
		c.say("%s, with %s. These figures are NOT vouched for, and have no intervals: see the warnings.",
			d.Plant, model.Form())
	} else {
		c.say("%s, with %s, in the units of its logs:", d.Plant, model.Form())
	}
	if len(d.FirstOrders) > 0 {
		c.table(wording.FirstOrders(model, d))
		c.say("")
	}
	rows, remarks := wording.Traits(model, d)
	c.table(rows)
	c.sayAll(remarks)
}
