-- A tutor refers learners, and no flag reaches them. An approver is also a reviewer.

alter table threshold.staff
    add is_reviewer boolean not null default true,
    add is_tutor boolean not null default false,
    add email text,
    add constraint approvers_review check (is_reviewer or not is_approver),
    add constraint staff_have_a_role check (is_reviewer or is_tutor);
