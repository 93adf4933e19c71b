package auth

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
)

const listCondition = "aud = $1 and ($2 = '' or email like '%' || $2 || '%' or raw_user_meta_data " +
	"->> 'full_name' ilike '%' || $2 || '%')"

// adminList leaves each user's identities null, as the real server does.
func (c *call) adminList() (any, error) {
	query := c.r.URL.Query()
	order, orderErr := listOrder(query["sort"])
	page, pageErr := pageNumber(query, "page", "1")
	size, sizeErr := pageNumber(query, "per_page", "50")
	if err := cmp.Or(orderErr, pageErr, sizeErr); err != nil {
		return nil, err
	}
	if size == 0 {
		return nil, invalid("Bad Pagination Parameters: per_page must be greater than 0")
	}

	audience, filter := c.audience(), query.Get("filter")
	s := c.store().failAs("Database error finding users")
	users := collect(s, scanAccount, selectUsers+listCondition+order+" limit $3 offset $4", audience, filter, size, max(page-1, 0)*size)
	var total int64
	if !s.row([]any{&total}, "select count(*)"+fromUsers+listCondition, audience, filter) {
		return nil, s.err
	}
	c.w.Header().Set("X-Total-Count", strconv.FormatInt(total, 10))
	c.w.Header().Set("Link", pageLinks(query, page, (total+size-1)/size))
	return map[string]any{"users": users, "aud": audience}, nil
}

func listOrder(sorts []string) (string, error) {
	var first string
	for _, sort := range sorts {
		field, direction, given := strings.Cut(sort, " ")
		if field != "created_at" {
			return "", invalid("Bad Sort Parameters: bad field for sort '%s'", field)
		}
		if given && !strings.EqualFold(direction, "asc") && !strings.EqualFold(direction, "desc") {
			return "", invalid("Bad Sort Parameters: bad direction for sort '%s', only 'asc' and 'desc' allowed", direction)
		}
		first = cmp.Or(first, direction, "desc")
	}
	if strings.EqualFold(first, "asc") {
		return " order by created_at", nil
	}
	return " order by created_at desc", nil
}

// pageNumber caps its result so that a page times a size cannot overflow.
func pageNumber(query url.Values, name, fallback string) (int64, error) {
	n, err := strconv.ParseUint(cmp.Or(query.Get(name), fallback), 10, 64)
	if err != nil {
		return 0, invalid("Bad Pagination Parameters: %v", err)
	}
	return int64(min(n, math.MaxInt32)), nil
}

// pageLinks puts page first, since supabase-js reads it from the first parameter.
func pageLinks(query url.Values, page, last int64) string {
	query.Del("page")
	rest := strings.TrimSuffix("&"+query.Encode(), "&")
	link := func(page int64, rel string) string {
		return fmt.Sprintf("</admin/users?page=%d%s>; rel=%q", page, rest, rel)
	}
	if page < last {
		return link(page+1, "next") + ", " + link(last, "last")
	}
	return link(last, "last")
}
