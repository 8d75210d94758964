package witness

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

// The client builds its requests with the AWS SDK, so they cannot be misspelt. The SDK drops what it does not know in
// a reply, though, and takes any word for an enum. So the replies are compared with its types here.

func eksWitness(exchange cloudtest.Exchange) []error {
	if !succeeded(exchange) || exchange.Call == "GetParameter" { // SSM's SDK is too large for one call
		return nil
	}
	if method, isScaling := reflect.TypeFor[*autoscaling.Client]().MethodByName(exchange.Call); isScaling {
		var reply element
		if err := xml.Unmarshal(exchange.Reply, &reply); err != nil {
			return []error{err}
		}
		i := slices.IndexFunc(reply.Children, func(child element) bool { return child.XMLName.Local == exchange.Call+"Result" })
		if i < 0 {
			return []error{fmt.Errorf("the reply has no %sResult", exchange.Call)}
		}
		return fitsAWSType("", reply.Children[i].value(), method.Type.Out(0), strings.ToUpper)
	}
	method, found := reflect.TypeFor[*eks.Client]().MethodByName(exchange.Call)
	if !found {
		return unknownCall(exchange)
	}
	var reply any
	if err := json.Unmarshal(exchange.Reply, &reply); err != nil {
		return []error{err}
	}
	return fitsAWSType("", reply, method.Type.Out(0), strings.ToLower)
}

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// value gives an element the shape that JSON has.
func (e element) value() any {
	var members []any
	fields := map[string]any{}
	for _, child := range e.Children {
		if child.XMLName.Local == "member" {
			members = append(members, child.value())
		} else {
			fields[child.XMLName.Local] = child.value()
		}
	}
	switch {
	case members != nil:
		return members
	case len(fields) > 0:
		return fields
	}
	return e.Text
}

// fitsAWSType takes a field's name on the wire to be its name in Go, with initial applied to the first letter.
func fitsAWSType(path string, value any, want reflect.Type, initial func(string) string) (problems []error) {
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	switch value := value.(type) {
	case string:
		values := reflect.Zero(want).MethodByName("Values")
		if values.IsValid() && !strings.Contains(fmt.Sprintf("%q", values.Call(nil)[0].Interface()), `"`+value+`"`) {
			return []error{fmt.Errorf("%s is %q, which is not a %s", path, value, want)}
		}
	case []any:
		for _, item := range value {
			problems = append(problems, fitsAWSType(path+"[]", item, want.Elem(), initial)...)
		}
	case map[string]any:
		if want.Kind() == reflect.Map {
			return nil
		}
		for name, item := range value {
			field, found := want.FieldByNameFunc(func(goName string) bool { return initial(goName[:1])+goName[1:] == name })
			if !found {
				problems = append(problems, fmt.Errorf("the vendor has no field %s.%s", path, name))
				continue
			}
			problems = append(problems, fitsAWSType(path+"."+name, item, field.Type, initial)...)
		}
	}
	return problems
}

func TestEKSAgreesWithTheSDKsTypes(t *testing.T) {
	t.Parallel()
	ec2 := readSource(t, "github.com/aws/aws-sdk-go-v2/service/ec2@v1.250.0", "deserializers.go")
	quotas := readSource(t, "github.com/aws/aws-sdk-go-v2/service/servicequotas@v1.32.0", "*serializers.go")
	sources := map[string]vendorSource{"DescribeSubnets": ec2, "DescribeInstances": ec2, "GetServiceQuota": quotas}
	runSuite(t, "eks", orSources(eksWitness, sources),
		mistake{"DescribeSubnets", "availableIpAddressCount", "availableIpCount"},
		mistake{"DescribeNodegroup", "releaseVersion", "releaseversion"},
		mistake{"DescribeNodegroup", `"UPDATING"`, `"UPGRADING"`},
		mistake{"TerminateInstanceInAutoScalingGroup", "ActivityId", "ActivityID"},
		mistake{"DescribeScalingActivities", "StatusMessage", "StatusReason"},
		mistake{"DescribeScalingActivities", ">Failed<", ">Error<"},
		mistake{"DescribeAutoScalingGroups", "InService", "Running"},
		mistake{"DescribeAutoScalingGroups", "DesiredCapacity", "DesiredSize"},
	)
}
