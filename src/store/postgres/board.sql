-- Who may do what on the board. It follows policies.sql. Tasks, their channels and decisions are the whole team's to read.

CREATE OR REPLACE FUNCTION is_present(who text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM principals WHERE name = who AND is_gone = 0);
END $$;

CREATE OR REPLACE FUNCTION acts_for(who text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN coalesce(is_own(who) OR is_ended_ward(who), false);
END $$;

-- Its author or its assignee, or that of a task above it.
CREATE OR REPLACE FUNCTION steers(job bigint) RETURNS boolean STABLE {as owner} $$
DECLARE t record;
BEGIN
    SELECT author, assignee, parent INTO t FROM tasks WHERE id = job;
    IF NOT FOUND THEN RETURN false; END IF;
    RETURN is_own(t.author) OR acts_for(t.assignee) OR steers(t.parent);
END $$;

-- Or whoever last moved it or one of its children, and so has news for its owner.
CREATE OR REPLACE FUNCTION has_hand_in(job bigint) RETURNS boolean STABLE {as owner} $$ BEGIN
    IF steers(job) OR EXISTS (SELECT FROM tasks WHERE id = job AND is_own(moved_by)) THEN RETURN true; END IF;
    RETURN EXISTS (SELECT FROM tasks WHERE parent = job AND is_own(moved_by));
END $$;

CREATE OR REPLACE FUNCTION may_comment(place text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM tasks WHERE id = task_of(place)) AND (may('write', place) OR has_hand_in(task_of(place)));
END $$;

CREATE OR REPLACE FUNCTION may_call_in(channel text, mail bigint, reader text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN EXISTS (SELECT FROM tasks WHERE id = task_of(channel) AND reader IN (author, assignee)) OR may_reach('write', reader)
        OR EXISTS (SELECT FROM task_changes WHERE task = task_of(channel) AND owner = reader AND (field = 'assignee' OR value = 'reopened'))
        OR EXISTS (SELECT FROM messages WHERE id = (SELECT re FROM messages WHERE id = mail) AND place = channel AND sender = reader);
END $$;

CREATE OR REPLACE FUNCTION may_settle(matter text) RETURNS boolean STABLE {as owner} $$
DECLARE number bigint := substring(matter FROM '/([0-9]{1,18})$');
BEGIN
    IF starts_with(matter, 'task/') THEN RETURN steers(number); END IF;
    RETURN EXISTS (SELECT FROM proposals WHERE id = number AND status <> 'pending' AND is_own(answered_by));
END $$;

-- The asker can only withdraw, unless it is replacing a decision that it accepted itself.
CREATE OR REPLACE FUNCTION may_answer(who text, proposal bigint, verdict text) RETURNS boolean STABLE {as owner} $$
DECLARE p proposals;
BEGIN
    SELECT * INTO p FROM proposals WHERE id = proposal AND status = 'pending' AND is_own(who);
    IF NOT FOUND OR verdict NOT IN ('accepted', 'rejected', 'withdrawn') THEN RETURN false; END IF;
    IF verdict = 'withdrawn' THEN RETURN acts_for(p.asker); END IF;
    IF p.supersedes IS NOT NULL AND verdict = 'accepted' THEN
        RETURN who IN (p.judge, p.asker) AND p.kind IN ('decision', 'learning')
            AND EXISTS (SELECT FROM proposals WHERE id = p.supersedes AND status = 'accepted' AND edition IS NOT NULL AND answered_by = who);
    END IF;
    RETURN who = p.judge AND NOT is_own(p.asker);
END $$;

CREATE OR REPLACE FUNCTION sees_proposal(kind text, edition bigint, asker text, judge text) RETURNS boolean STABLE {as owner} $$ BEGIN
    RETURN kind = 'decision' OR edition IS NOT NULL OR is_own(judge) IS TRUE OR acts_for(asker);
END $$;

CREATE POLICY known ON tasks FOR SELECT TO {agents} USING (true);
GRANT INSERT (author, assignee, parent, priority, moved_by, created_at, title, description),
      UPDATE (assignee, priority, status, moved_by, claimed_at, ended_at, is_reminded, title, description, result) ON tasks TO {agents};
CREATE POLICY add ON tasks FOR INSERT TO {agents} WITH CHECK (
    is_own(author) AND moved_by = author AND (parent IS NULL OR steers(parent))
    AND (assignee IS NULL OR is_present(assignee) AND may_reach('write', assignee)));
CREATE POLICY steer ON tasks FOR UPDATE TO {agents} USING (steers(id)) WITH CHECK (is_own(moved_by));
CREATE TRIGGER assigned BEFORE UPDATE OF assignee ON tasks FOR EACH ROW
WHEN (NEW.assignee IS DISTINCT FROM OLD.assignee AND NEW.assignee IS NOT NULL
      AND NOT (is_present(NEW.assignee) AND may_reach('write', NEW.assignee)))
EXECUTE FUNCTION require_operator('assigns beyond may.write');
CREATE TRIGGER reworded BEFORE UPDATE OF title, description ON tasks FOR EACH ROW
WHEN ((NEW.title, NEW.description) <> (OLD.title, OLD.description) AND NOT is_own(OLD.author) AND NOT steers(OLD.parent))
EXECUTE FUNCTION require_operator('rewords a task that another gave');

CREATE POLICY known ON dependencies FOR SELECT TO {agents} USING (true);
GRANT INSERT, DELETE ON dependencies TO {agents};
CREATE POLICY steer ON dependencies TO {agents} USING (steers(task));

-- The record is only added to, by people as well.
CREATE POLICY known ON task_changes FOR SELECT TO {agents} USING (true);
GRANT INSERT (task, owner, at, session, field, value) ON task_changes TO {agents};
REVOKE UPDATE, DELETE ON task_changes FROM {people};
CREATE POLICY note ON task_changes FOR INSERT TO {agents} WITH CHECK (is_own(owner) AND has_hand_in(task));
CREATE POLICY as_self ON task_changes AS RESTRICTIVE FOR INSERT TO {people} WITH CHECK (owner = me());

GRANT INSERT, UPDATE (cost) ON task_spend TO {agents};
CREATE POLICY own ON task_spend TO {agents} USING (owns(owner));

GRANT INSERT (kind, asker, asked_at, asked_in, judge, supersedes, terms, rationale, text) ON proposals TO {agents};
CREATE POLICY known ON proposals FOR SELECT TO {agents} USING (sees_proposal(kind, edition, asker, judge));
CREATE POLICY ask ON proposals FOR INSERT TO {agents} WITH CHECK (
    is_own(asker) AND (judge IS NULL OR kind <> 'call' AND is_present(judge) AND NOT is_own(judge)
                       AND (is_person(judge) OR judge !~ '\.' AND (kind = 'plan' OR asker !~ '\.') AND may_reach('write', judge))));
