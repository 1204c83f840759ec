// Command orders is a compute node that keeps a running total for each customer. The job in job.yaml
// reads orders from Kafka, and writes each new total to Kafka, exactly once. To see it at work:
//
//	go run ./examples/orders/demo
package main

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/metad/metad/cmd/metad/node"
	"github.com/metad/metad/compute/engine"
)

// An Order is a message of the input topic.
type Order struct {
	Customer string `json:"customer"`
	Cents    int64  `json:"cents"`
}

// A Total is a customer's state, and a message of the output topic.
type Total struct {
	Orders int64 `json:"orders"`
	Cents  int64 `json:"cents"`
}

// byCustomer gives each order its customer as its key, which takes it to the actor that has that customer's total.
func byCustomer(_ context.Context, in engine.Record, emit engine.Emit) error {
	var order Order
	if err := json.Unmarshal(in.Value, &order); err != nil || order.Customer == "" {
		// An error would restart the job, which would then meet the same message again.
		slog.Warn("passing over a message that is not an order", "error", err)
		return nil
	}
	emit([]byte(order.Customer), in.Value)
	return nil
}

// addUp adds an order to its customer's total. The engine loads the total before, and saves it after.
func addUp(_ context.Context, in engine.Record, total *Total, emit engine.Emit) error {
	var order Order
	if err := json.Unmarshal(in.Value, &order); err != nil {
		return err
	}
	total.Orders++
	total.Cents += order.Cents

	message, err := json.Marshal(total)
	if err != nil {
		return err
	}
	emit(in.Key, message)
	return nil
}

func main() {
	node.Main(engine.Config{Operators: map[string]engine.Operator{
		"by_customer": engine.Stateless(byCustomer),
		"add_up":      engine.Keyed(addUp),
	}})
}
