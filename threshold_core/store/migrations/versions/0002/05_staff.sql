-- A tutor refers learners, and no flag reaches them. An approver is also a reviewer.
-- Where the directory's groups give the roles, the row holds what they last gave, which may be none, and keeps the routes.

alter table threshold.staff
    add is_reviewer boolean not null default true,
    add is_tutor boolean not null default false,
    add email text,
    add from_groups boolean not null default false,
    add groups_seen_at timestamptz,
    add is_removed boolean not null default false,  -- whatever their groups say
    add constraint approvers_review check (is_reviewer or not is_approver),
    add constraint staff_have_a_role check (is_reviewer or is_tutor or from_groups),
    add constraint the_removed_have_no_role check (not (is_removed and (is_reviewer or is_tutor)));
