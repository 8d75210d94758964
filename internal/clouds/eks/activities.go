package eks

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	// activityLife is how long Auto Scaling keeps an activity.
	activityLife = 6 * 7 * 24 * time.Hour
	// activityPages bounds the read of a group that fails to launch every minute.
	activityPages = 20
)

// ActivityLogs implements clouds.ActivityLogs.
func (c *client) ActivityLogs(ctx context.Context, pool model.Pool, since time.Time) []model.ActivityLog {
	scaling, updates := model.ActivityLog{Name: "scaling activities"}, model.ActivityLog{Name: "EKS updates"}
	r, err := c.region(ctx, pool.Cluster.Region)
	if err != nil {
		scaling.Err, updates.Err = err, err
		return []model.ActivityLog{scaling, updates}
	}
	scaling.Reach, scaling.CountsMachines = time.Now().Add(-activityLife), len(pool.Groups) > 0
	for _, group := range pool.Groups {
		err := r.addActivities(ctx, &scaling, group, since)
		scaling.Err = cmp.Or(scaling.Err, r.explain("list its scaling activities", "autoscaling:DescribeScalingActivities", err))
	}
	found, err := r.updates(ctx, pool.Cluster.Name, &pool.Name)
	updates.Err = err
	for _, update := range found {
		activity := model.Activity{
			At: aws.ToTime(update.CreatedAt), Message: fmt.Sprintf("%s began, and is %s", update.Type, update.Status),
		}
		if failed(update) {
			activity.Failed, activity.Message = true, fmt.Sprintf("%s began; %s", update.Type, failure(update))
		}
		updates.Activities = append(updates.Activities, activity)
	}
	return []model.ActivityLog{scaling, updates}
}

// addActivities reads a group's activities, which come newest first, until one is older than since.
func (r *region) addActivities(ctx context.Context, log *model.ActivityLog, group string, since time.Time) error {
	input := &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &group}
	oldest := time.Now()
	for range activityPages {
		out, err := r.autoscaling().DescribeScalingActivities(transport.Reading(ctx), input)
		if err != nil {
			return err
		}
		for _, activity := range out.Activities {
			oldest = aws.ToTime(activity.StartTime)
			log.Activities = append(log.Activities, activityOf(activity))
		}
		input.NextToken = out.NextToken
		if aws.ToString(out.NextToken) == "" || oldest.Before(since) {
			return nil
		}
	}
	if oldest.After(log.Reach) {
		log.Reach = oldest
	}
	return nil
}

func activityOf(from asg.Activity) model.Activity {
	description := aws.ToString(from.Description)
	activity := model.Activity{
		At: aws.ToTime(from.StartTime), Message: description, Launch: strings.HasPrefix(description, "Launching a new EC2 instance"),
		Failed: from.StatusCode == asg.ScalingActivityStatusCodeFailed || from.StatusCode == asg.ScalingActivityStatusCodeCancelled,
	}
	switch {
	case activity.Failed:
		activity.Message = cmp.Or(aws.ToString(from.StatusMessage), description)
		return activity
	case strings.Contains(description, "warm pool") && !strings.Contains(description, "from warm pool"):
	case activity.Launch, strings.HasPrefix(description, "Attaching"):
		activity.Change = 1
	case strings.HasPrefix(description, "Terminating EC2 instance"), strings.HasPrefix(description, "Detaching"):
		activity.Change = -1
	}
	if cause := firstCause(aws.ToString(from.Cause)); cause != "" {
		activity.Message += " (" + cause + ")"
	}
	return activity
}

// firstCause takes the first of the sentences, each of which begins with "At TIME".
func firstCause(causes string) string {
	words := strings.SplitN(causes, " ", 3)
	if len(words) < 3 || words[0] != "At" {
		return causes
	}
	first, _, _ := strings.Cut(words[2], " At 2")
	return strings.TrimRight(first, ". ")
}
